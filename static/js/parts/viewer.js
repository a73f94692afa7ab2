/** One picture, large and zoomable, with its details. From a shot or a page, it leads through their file. */

import { oneAtATime, report } from "../core/actions.js";
import { get, imageUrl } from "../core/api.js";
import { onChange } from "../core/changes.js";
import { h, icon, iconButton, show, update } from "../core/dom.js";
import { isTyping } from "../core/keys.js";
import { link } from "../core/router.js";
import { inTurn } from "../core/sync.js";
import { day, fileSize, moment } from "../core/words.js";
import { boxWithin } from "../regions/boxes.js";
import { viewerThings } from "../regions/viewing.js";
import { exampleOf, searchLink } from "../search/query.js";
import { videoPlayer } from "../sources/player.js";
import { fileStepper } from "../sources/stepper.js";
import { clock, extentOf, isPicture, lengthOf, nameOf } from "../sources/words.js";
import { closeOnBack, openDialog } from "./dialogs.js";
import { zoomable } from "./zoom.js";

const LONG_RATIO = 3;
const READABLE_PX = 800;
const PIXELS_PER_PIXEL = 2;
const LEAST_ZOOM = 4;
const MOST_ORIGINAL_PIXELS = 60e6;
const DATE_SOURCES = {
  sidecar: "From its XMP sidecar",
  taken: "When it was taken",
  takeout: "From Google Takeout",
  name: "From the file's name",
  copy: "From a merged copy",
  file: "The file's date",
  added: "When it was added",
};

/** Ever sharper copies of a picture, which can be zoomed. `onSwipe(step)` asks for the next picture or the previous one. The `layer` lies over it, and hears `onTap`. */
function pictureStage(onSwipe, { layer, onTap }, signal) {
  const element = h("div", { class: "stage" });
  const waiting = h("progress", { "aria-label": "Loading the large picture", hidden: true });
  let size = { width: 1, height: 1 };
  let shown;
  const sides = () => [size.width, size.height].sort((a, b) => a - b);
  const fit = () => Math.min(element.clientWidth / size.width, element.clientHeight / size.height);
  const isLong = () => sides()[1] > LONG_RATIO * sides()[0];

  /** The scale at which a long picture fills the frame across, as far as its preview allows. */
  function readableScale() {
    const across = size.width > size.height ? element.clientHeight : element.clientWidth;
    return Math.min(across, READABLE_PX, sides()[0]) / (sides()[0] * fit());
  }

  const measure = () => ({
    width: size.width * fit(),
    height: size.height * fit(),
    largest: Math.max(LEAST_ZOOM, PIXELS_PER_PIXEL / fit()),
    scrolls: isLong(),
  });
  const zoom = zoomable(element, { measure, onSwipe, onTap, signal });

  function setSize({ width, height }) {
    size = { width, height };
    zoom.showAt(isLong() ? readableScale() : 1, 0, 0);
  }

  /** Puts a sharper copy in place once it has loaded, unless the user has moved on. `failure` is reported if it does not load. */
  function sharpen(src, failure) {
    const wanted = Object.assign(shown, { hasFailed: false });
    const onload = () => {
      if (wanted !== shown) return;
      waiting.hidden = true;
      if (copy.naturalWidth < element.firstChild.naturalWidth) return;
      // A browser takes all pixels for square.
      if (wanted.item.width && src.endsWith("/file") && copy.naturalWidth * copy.naturalHeight !== size.width * size.height) return;
      element.firstChild.replaceWith(copy);
      if (!wanted.item.width) setSize({ width: copy.naturalWidth, height: copy.naturalHeight });
    };
    const onerror = () => {
      if (wanted !== shown) return;
      waiting.hidden = true;
      shown.hasFailed = Boolean(failure);
      if (failure) report(failure);
    };
    const copy = h("img", { src, alt: nameOf(wanted.item) ?? "", onload, onerror });
    waiting.hidden = false;
  }

  const sharpenWithPreview = () => sharpen(imageUrl(shown.item.id, "preview"), { message: "The large picture could not be loaded.", isOutage: true });
  onChange("reconnect", () => shown?.hasFailed && sharpenWithPreview(), signal);

  // Other formats may look different in a browser, or not show at all. Nor does a browser know of sidecars.
  function sharpenWithOriginal() {
    const image = shown?.original;
    if (image?.format !== "JPEG" || image.missing || image.turned || image.width * image.height > MOST_ORIGINAL_PIXELS) return;
    const { width, naturalWidth } = element.firstChild;
    if (!element.classList.contains("zoomed") || isLong() || Math.min(image.width, width * devicePixelRatio) <= naturalWidth) return;
    shown.original = null;
    sharpen(imageUrl(image.id, "file"));
  }
  new MutationObserver(sharpenWithOriginal).observe(element, { attributeFilter: ["style"] });

  return {
    element,
    waiting,
    zoom,
    clear() {
      shown = null;
      waiting.hidden = true;
      show(element);
    },
    /** The thumbnail is cached, so it fills the wait for the preview. */
    show(item) {
      shown = { item };
      show(element, h("img", { src: item.thumbnail ?? imageUrl(item.id), alt: nameOf(item) ?? "" }), layer);
      setSize(item.width ? item : { width: 1, height: 1 });
      sharpenWithPreview();
    },
    /** Tells of the shown picture's file, which is loaded if the user zooms beyond the preview. */
    offerOriginal(image) {
      shown.original = image;
      sharpenWithOriginal();
    },
  };
}

/** Midnight sharp is a day without a time, as in the names that WhatsApp gives. */
const dateOf = (image) => (image.date.endsWith("T00:00:00") ? day(image.date) : moment(image.date));

const dateSourceOf = ({ date_source, kind }) => (date_source === "taken" && kind === "document" ? "When it was made" : DATE_SOURCES[date_source]);

const stars = (rating) => (rating < 0 ? "Rejected" : h("span", { role: "img", "aria-label": `${rating} of 5 stars` }, "★".repeat(rating).padEnd(5, "☆")));

const degrees = (value, positive, negative) => `${Math.abs(value).toFixed(5)}° ${value < 0 ? negative : positive}`;

export const catalogueFacts = (image) => [
  ["Your id", image.external_id],
  ["Group", image.group],
  ["Feed", image.dropped && "Dropped: it keeps its marks, and is no search result"],
  ...Object.entries(image.metadata).map(([key, value]) => [key, typeof value === "string" ? value : JSON.stringify(value)]),
];

/** Pairs of a name and a value. Those without a value are left out. */
export const factList = (facts) => h("dl", {}, facts.map(([name, value]) => (value ? [h("dt", {}, name), h("dd", {}, value)] : null)));

/** Asks for the file first: a browser tells of a failed download only in its own list. */
function downloadLink(image, label, onDownload) {
  const href = `${imageUrl(image.id, "file")}?download=true`;
  const download = oneAtATime()(async () => {
    anchor.ariaBusy = true;
    const reply = await fetch(href).catch(() => null);
    anchor.ariaBusy = null;
    // The user may have moved on to another picture.
    const refusal = (text) => new Error(anchor.isConnected ? text : `${image.name}: ${text}`);
    if (!reply) throw refusal("The server cannot be reached, so the file cannot be downloaded.");
    if (!reply.ok) {
      const reason = (await reply.json().catch(() => null))?.detail ?? "";
      throw refusal(`${reply.status === 404 ? "The file is missing, so it" : "The file"} cannot be downloaded. ${reason}`);
    }
    await reply.body.cancel();
    h("a", { href, download: true }).click();
    onDownload();
  });
  const anchor = h("a", { class: "button", href, download: true, onclick: download }, icon("download"), label);
  anchor.addEventListener("click", (event) => event.preventDefault());
  return anchor;
}

/** Where a shot or a page is in its file, with the way to all the others. */
function sourceFacts({ source }) {
  if (!source) return [];
  const all = source.images > 1 ? h("a", { href: link("library", { source: source.id }) }, extentOf(source)) : extentOf(source);
  if ("page" in source) return [["Document", all]];
  return [["Shot", source.images > 1 && `${clock(source.start)} to ${clock(source.end)}`], ["Video", [`${lengthOf(source)}, `, all]]];
}

function details(image, onUse) {
  const filterLink = (name, value) => h("a", { href: link("library", { [name]: value }) }, value);
  const unbroken = (text) => h("span", { class: "whole" }, text);
  const { caption, rating, camera, lens, latitude, longitude } = image.photo;
  const facts = [
    ["File", image.missing && h("b", { class: "absent" }, "Missing: its folder is offline, or it was removed")],
    ...sourceFacts(image),
    ["Rating", rating && stars(rating)],
    ["Date", [dateOf(image), h("p", { class: "quiet" }, `${dateSourceOf(image)}. Filters go by it.`)]],
    ["Added", image.date_source !== "added" && moment(image.added_at)],
    ["Place", latitude !== null && [unbroken(`${degrees(latitude, "N", "S")},`), " ", unbroken(degrees(longitude, "E", "W"))]],
    ["Camera", (camera || lens) && [camera, lens && h("p", { class: "quiet" }, lens)]],
    ["Size", [unbroken(`${image.width} × ${image.height},`), " ", unbroken(`${fileSize(image.byte_size)},`), " ", image.format]],
    ["Other file", image.partner && [`${image.partner.name}, `, unbroken(fileSize(image.partner.byte_size))]],
    ["Folder", image.folder && filterLink("folder", image.folder)],
    ["Tags", image.tags.length && h("span", { class: "row" }, image.tags.map((tag) => filterLink("tag", tag)))],
    ...catalogueFacts(image),
  ];
  const findSimilar = h("a", { class: "button primary", href: searchLink([image.id]), onclick: () => onUse(image.id, "searched") }, icon("search"), "Find similar");
  const { partner } = image;
  const downloads = (partner ? [image, partner] : [image]).map((file) => downloadLink(file, partner || !isPicture(image) ? `Download ${file.format}` : "Download", () => onUse(image.id, "downloaded")));
  return [h("div", { class: "row uses" }, findSimilar, downloads), caption && h("p", { class: "photo-caption", dir: "auto" }, caption), factList(facts)];
}

/**
 * Opens the viewer. Resolves with the last place shown, once the viewer and its history entry are gone.
 *
 * - `items` is an array of pictures, or has a `length` and an `at(n)` that gives the promise of one.
 * - `onUse(id, how)` hears of each picture that is "searched" with or "downloaded".
 * - `extra(item)` gives elements to show beside a picture's details. A button's `aria-keyshortcuts` presses it, and moves on.
 * - `boxOf(item)` gives the box to outline on a picture, and `moveBox(item)` lets the user correct that.
 * - `plays` starts the video of the first item shown.
 */
export async function openViewer(items, start, onUse = () => {}, extra = () => null, { boxOf = (item) => item.box, moveBox, plays = false } = {}) {
  const listening = new AbortController();
  let place = start;
  /** The list's item at `place`. */
  let listed;
  /** The image that the details tell of: that item, or another of its file to which the user has turned. */
  let subject;
  /** Loads the details of the picture in view. Each picture has its own, so that none waits for the one before. */
  let refresh;
  /** Whether a picture that lies on a page is shown without that. */
  let isAlone = false;
  const things = viewerThings({ boxOf: outlineOn, moveBox: moveBox && correct, zoomTo: (box) => stage.zoom.showBox(box), isZoomed: () => stage.zoom.position()[0] > 1, search: (_, address) => search(address) }, listening.signal);
  const stage = pictureStage(moveOrTurn, things, listening.signal);
  const player = videoPlayer({ searchBy: async (frame) => search(searchLink([await exampleOf(frame)])) }, listening.signal);
  const stepper = fileStepper({ turnTo, playingAt: player.playingAt });
  const [position, name, added, facts] = [h("p", { class: "quiet" }), h("h2"), h("div", { class: "extra" }), h("div", { class: "stack" })];
  const alone = h("button", { hidden: true, onclick: toggleAlone });
  // The keys work only while the focus is in the viewer, so the details take a focus that they would lose.
  const side = h("div", { class: "details", tabindex: -1 }, h("div", { "aria-live": "polite" }, position, name), player.note, stepper.element, added, things.row, alone, facts);

  /** The box to draw on the image on the stage, which may be the page of the subject. */
  function outlineOn(staged) {
    const found = subject === listed ? boxOf(listed) : null;
    if (staged === subject) return found;
    return found ? boxWithin(subject.source.box, found) : subject.source.box;
  }

  function search(address) {
    if (listening.signal.aborted) return;
    onUse(listed.id, "searched");
    leaveFor(address);
  }

  async function correct() {
    if (subject !== listed) turnTo(listed);
    await moveBox(listed);
    show(added, extra(listed));
    if (!dialog.contains(document.activeElement)) side.focus();
  }

  function fail(error) {
    update(facts, h("p", { class: "problem", role: "alert" }, `The details cannot be shown. ${error.message}`), h("div", { class: "row" }, h("button", { onclick: load }, "Try again")));
  }

  /** Shows the list's item at `place`. */
  function load() {
    listed = null;
    isAlone = false;
    player.show();
    stepper.show();
    show(position, `${(place + 1).toLocaleString("en")} of ${items.length.toLocaleString("en")}`);
    previous.ariaDisabled = place === 0;
    next.ariaDisabled = place === items.length - 1;
    present(() => items.at(place));
  }

  /** Shows another image of the same file. The page that the list's item lies on leads back to that. */
  function turnTo(image) {
    const isListed = image.id === listed.id || (listed.source.box && listed.source.page === image.source.page);
    present(() => (isListed ? listed : image));
  }

  function toggleAlone() {
    isAlone = !isAlone;
    turnTo(subject);
  }

  /** Shows the image that `find()` gives. Nothing of the previous one stays, whatever fails. */
  function present(find) {
    things.show();
    stage.clear();
    for (const part of [name, added, dialog.querySelector(":scope > .problem")]) update(part);
    update(facts, h("progress", { "aria-label": "Loading the details" }));
    let item;
    async function begin() {
      subject = item;
      listed ??= item;
      show(name, nameOf(item));
      show(added, item === listed && extra(item));
      player.show(item);
      if (plays) player.play();
      plays = false;
      stepper.show(item).catch(report);
      const page = item.source?.box && !isAlone && (await stepper.pageOf(item).catch(() => null));
      if (own !== refresh) return;
      stage.show(page || item);
      stage.element.classList.toggle("on-page", Boolean(page));
      if (!item.source?.box && document.activeElement === alone) side.focus();
      alone.hidden = !item.source?.box;
      alone.textContent = page ? "Show it alone" : "Show its page";
      things.show(page || item);
    }
    async function loadDetails() {
      if (!item) {
        item = await find();
        if (own !== refresh) return;
        if (!item) throw new Error("This picture is no longer in the list.");
        await begin();
      }
      const image = await get(`/images/${item.id}`);
      if (own !== refresh) return;
      update(name, nameOf(image));
      update(facts, details(image, (_, how) => onUse(listed.id, how)));
      stage.offerOriginal(image);
    }
    const own = (refresh = inTurn(() => own === refresh && loadDetails().catch((error) => own === refresh && fail(error))));
    refresh();
  }

  function move(step) {
    if (place + step < 0 || place + step >= items.length) return;
    place += step;
    load();
  }

  /** Without other items, the arrows and a swipe lead through the file. */
  function moveOrTurn(step) {
    if (items.length > 1) move(step);
    else stepper.step(step);
  }

  function onKey(event) {
    if (isTyping(event.target) && !event.key.startsWith("Page")) return;
    const isPlain = !event.shiftKey && !event.altKey && !event.metaKey;
    // A video that has the focus winds with the arrows.
    const step = isPlain && !event.target.matches("video") && { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const key = isPlain && !event.ctrlKey && event.key.toUpperCase();
    const turn = !stepper.element.hidden && { PAGEUP: -1, PAGEDOWN: 1 }[key];
    const verdict = [...added.querySelectorAll("[aria-keyshortcuts]")].find((button) => button.ariaKeyShortcuts === key);
    if (step) moveOrTurn(step);
    else if (verdict) markAndAdvance(verdict);
    else if (turn) {
      event.preventDefault();
      stepper.step(turn);
    } else if (!player.press(key) && player.playingAt() === null && !things.press(key)) stage.zoom.onKey(event);
  }

  function markAndAdvance(button) {
    if (button.ariaPressed !== "true") button.click();
    move(1);
  }

  const previous = iconButton("previous", "Previous picture", () => move(-1), { class: "round previous", hidden: items.length === 1, "data-repeats": true });
  const next = iconButton("next", "Next picture", () => move(1), { class: "round next", hidden: items.length === 1, "data-repeats": true });
  const closeButton = iconButton("close", "Close", () => close(), { class: "round close", autofocus: true });
  stage.element.tabIndex = -1;
  const dialog = openDialog("Picture", "viewer", h("div", { class: "frame" }, things.bar, stage.element, stage.waiting, player.parts, previous, next, stage.zoom.controls, closeButton), side);
  const { close, closed, leaveFor } = closeOnBack(dialog);
  dialog.addEventListener("keydown", onKey);
  onChange(["images", "reconnect"], () => refresh(), listening.signal);
  load();
  await closed;
  listening.abort();
  return place;
}

/** A thumbnail that opens the viewer on its image, among those that `among()` gives. */
export function enlargeButton(image, among = () => [image]) {
  const onclick = () => openViewer(among(), among().indexOf(image));
  return h("button", { class: "picture", onclick }, h("img", { src: image.thumbnail, alt: `Enlarge ${nameOf(image)}`, loading: "lazy" }));
}
