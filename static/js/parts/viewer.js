/** One picture, large, with its details. */

import { get, imageUrl } from "../core/api.js";
import { h, show } from "../core/dom.js";
import { report, reported } from "../core/notices.js";
import { link } from "../core/router.js";
import { fileSize, moment } from "../core/words.js";
import { searchLink } from "../search/query.js";
import { openDialog } from "./dialogs.js";
import { icon, iconButton } from "./icons.js";

export const catalogueFacts = (image) => [
  ["Your id", image.external_id],
  ["Group", image.group],
  ...Object.entries(image.metadata).map(([key, value]) => [key, typeof value === "string" ? value : JSON.stringify(value)]),
];

/** Pairs of a name and a value. Those without a value are left out. */
export const factList = (facts) => h("dl", {}, facts.map(([name, value]) => (value ? [h("dt", {}, name), h("dd", {}, value)] : null)));

function details(image, onUse) {
  const filterLink = (name, value) => h("a", { href: link("library", { [name]: value }) }, value);
  const facts = [
    ["Size", `${image.width} × ${image.height}, ${fileSize(image.byte_size)}, ${image.format}`],
    ["Taken", image.taken_at && moment(image.taken_at)],
    ["Added", moment(image.added_at)],
    ["Folder", image.folder && filterLink("folder", image.folder)],
    ["Tags", image.tags.length && h("span", { class: "row" }, image.tags.map((tag) => filterLink("tag", tag)))],
    ...catalogueFacts(image),
    ["File", image.missing && "Missing: its folder is offline, or it was removed"],
  ];
  return [
    h("h2", {}, image.name),
    factList(facts),
    h(
      "div",
      { class: "row" },
      h("a", { class: "button primary", href: searchLink([image.id]), onclick: () => onUse(image.id, "searched") }, icon("search"), "Find similar"),
      h("a", { class: "button", href: `${imageUrl(image.id, "file")}?download=true`, download: true, onclick: () => onUse(image.id, "downloaded") }, icon("download"), "Download"),
    ),
  ];
}

/**
 * `itemAt(n)` gives the n-th of `count` pictures, or a promise of it. Resolves with the last place shown.
 * `onUse(id, how)` hears of each picture that is "searched" with or "downloaded".
 */
export function openViewer(itemAt, count, start, onUse = () => {}) {
  let place = start;
  const stage = h("div", { class: "stage" });
  const side = h("div", { class: "details", "aria-live": "polite" });
  const move = reported(async (step) => {
    const wanted = (place = Math.max(0, Math.min(count - 1, place + step)));
    const { id, name, thumbnail } = await itemAt(wanted);
    if (wanted !== place) return;
    // The thumbnail is cached, so it fills the wait for the large picture.
    const picture = h("img", { src: thumbnail, alt: name });
    const large = h("img", { src: imageUrl(id, "preview"), alt: name, onload: () => picture.replaceWith(large) });
    large.addEventListener("error", () => report("The large picture could not be loaded."));
    show(stage, picture);
    previous.ariaDisabled = wanted === 0;
    next.ariaDisabled = wanted === count - 1;
    const image = await get(`/images/${id}`);
    if (wanted === place) show(side, h("p", { class: "quiet" }, `${wanted + 1} of ${count}`), details(image, onUse));
  });
  const previous = iconButton("previous", "Previous picture", () => move(-1), { class: "round previous" });
  const next = iconButton("next", "Next picture", () => move(1), { class: "round next" });
  const close = iconButton("close", "Close", () => dialog.close(), { class: "round close", autofocus: true });
  const dialog = openDialog("Picture", "viewer", h("div", { class: "frame" }, stage, previous, next, close), side);
  dialog.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step) move(step);
  });
  move(0);
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(place)));
}
