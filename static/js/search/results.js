/** A grid of pictures, where each can be marked by mouse, touch or keyboard. */

import { reported } from "../core/actions.js";
import { keepDrawn } from "../core/changes.js";
import { arrange, h, icon, iconButton, labelled } from "../core/dom.js";
import { keyHint, setTabbable, shortcuts, stepInGrid } from "../core/keys.js";
import { here, link } from "../core/router.js";
import { day, percent } from "../core/words.js";
import { partnerBadge } from "../library/partners.js";
import { closenessByAspect, closestAspect } from "../parts/aspects.js";
import { openViewer } from "../parts/viewer.js";
import { insideLink } from "../regions/address.js";
import { withOutline } from "../regions/boxes.js";
import { askWhere } from "../regions/cropper.js";
import { sourceRow } from "../sources/tiles.js";
import { nameOf } from "../sources/words.js";
import { carriedOver, MOST_EXAMPLES, searchLink } from "./query.js";

const MIDDLE_BUTTON = 1;
const VERIFIED = "Its print matches the thing’s, point for point.";

const verifiedNote = (hit) => hit.verified && h("p", { class: "verified-note" }, h("b", {}, "Verified."), ` ${VERIFIED}`);

/** Shows a verdict on the buttons within `element`. */
function showVerdict(element, verdict) {
  for (const button of element.querySelectorAll(".right, .wrong")) button.ariaPressed = verdict === button.matches(".right");
  return element;
}

/**
 * The two buttons that mark a picture. `given()` tells its verdict, and `onMark` gets the new one, or null for none.
 * `withKeys` is for the viewer, which presses the button that names a key.
 */
export function verdictButtons(pictureName, given, onMark, withKeys = false) {
  function button(verdict, label, picture, key) {
    function onclick() {
      onMark(given() === verdict ? null : verdict);
      showVerdict(buttons, given());
    }
    return h("button", { class: label.toLowerCase(), "aria-label": `${label}: ${pictureName}`, "aria-keyshortcuts": withKeys ? key : null, onclick }, icon(picture), h("span", {}, label), withKeys && keyHint(key));
  }
  const buttons = h("div", { class: "verdicts" }, button(true, "Right", "right", "Y"), button(false, "Wrong", "close", "N"));
  return showVerdict(buttons, given());
}

/** How a file is opened from a search: as the same search among its images. */
const openingOf = (session) => ({ view: "search", parameters: () => ({ ...here().all, list: null }), onOpen: () => session.keep() });

/** `picturesOf()` gives what it shows. Only `areResults` have a closeness, and report clicks. With a `chosen`, they can be selected. */
export function markingGrid(session, picturesOf, attributes, areResults, chosen) {
  const element = h("ol", attributes);
  const announcer = h("p", { class: "unseen", role: "status" });
  let hits = [];
  let tiles = new Map();
  let current = 0;
  const scale = `100% is ${session.usesWords ? "a perfect fit to the words" : session.colour ? "nothing but this colour" : session.isInside ? "the same thing" : "the same picture"}, 0% no closer than a random picture`;
  const isRanked = areResults && session.isRanking;
  const use = (id, isTaken) => (areResults ? session.click(id, isTaken) : session.keep());
  const buttonsOf = (hit, withKeys) => session.takesMarks && verdictButtons(nameOf(hit), () => session.verdictOn(hit.id), (verdict) => session.mark([hit.id], verdict), withKeys);

  const mayMoveBoxes = session.isInside && session.takesMarks;

  async function moveBox(hit) {
    session.keep();
    const box = await askWhere(hit, session.boxOf(hit.id));
    if (box) session.mark([hit.id], true, box);
  }

  const moveOnTile = reported(async (hit) => {
    await moveBox(hit);
    focusOn(hit.id);
  });
  const enlarge = reported(async (index, plays) => {
    const shown = hits;
    use(shown[index].id);
    const last = await openViewer(shown, index, (id, how) => use(id, how === "downloaded"), (hit) => [buttonsOf(hit, true), exampleLink(hit), isRanked && closenessByAspect(hit), verifiedNote(hit)], { boxOf: (hit) => session.boxOf(hit.id), moveBox: mayMoveBoxes ? moveBox : null, plays });
    session.keep();
    focusOn(shown[last].id);
  });
  const takesExamples = session.examples && !session.text && !session.colour && !session.isInside;
  const hasRoom = takesExamples && session.examples.length < MOST_EXAMPLES;
  const addExample = (hit) => hasRoom && session.carryOnWith([...session.examples, hit.id]);
  // A phone's tiles have no room for that button.
  const exampleLink = (hit) => hasRoom && h("a", { class: "button", href: link("search", session.addressWith([...session.examples, hit.id])) }, icon("plus"), "Add as an example");
  const hasFocus = () => element.contains(document.activeElement);
  const placeOf = (id) => hits.findIndex((hit) => hit.id === id);

  function tileOf(hit) {
    const name = nameOf(hit);
    const onclick = (event) => chosen?.takesClick(event, chosen.placeOf(hit.id)) || use(hit.id);
    const onauxclick = (event) => event.button === MIDDLE_BUTTON && use(hit.id);
    const closeness = isRanked && h("span", { class: "closeness", title: scale }, percent(hit.closeness), h("span", { class: "unseen" }, " close"));
    const beside = session.sort ? h("time", { class: "badge closest", datetime: hit.date }, day(hit.date)) : isRanked && !session.colour && closestAspect(hit);
    const states = [hit.isNew && h("span", { class: "badge new" }, "new"), hit.missing && h("span", { class: "badge missing" }, "missing"), hit.verified && h("span", { class: "badge verified", title: VERIFIED }, "verified"), partnerBadge(hit)];
    const picture = h("img", { src: hit.thumbnail, alt: name, loading: areResults ? null : "lazy" });
    const [box, kept] = [session.boxOf(hit.id), session.isRanking && carriedOver()];
    return h(
      "li",
      { class: "tile", "data-id": hit.id, onfocusin: () => makeCurrent(placeOf(hit.id)) },
      h("a", { class: "picture", href: box ? insideLink(hit.id, box, kept) : searchLink([hit.id], kept), title: name, onclick, onauxclick }, withOutline(picture, box), h("span", { class: "states" }, states), h("span", { class: "scores" }, closeness, beside)),
      h("div", { class: "tools" }, takesExamples && iconButton("plus", `Add ${name} as an example`, () => addExample(hit), { class: "round wide-only" }), mayMoveBoxes && iconButton("crop", `Move the box in ${name}`, () => moveOnTile(hit), { class: "round wide-only" }), iconButton("enlarge", `Enlarge ${name}`, () => enlarge(placeOf(hit.id)))),
      buttonsOf(hit),
      sourceRow(hit, () => enlarge(placeOf(hit.id), true), session.isFolded && openingOf(session)),
      chosen?.box(hit, () => chosen.placeOf(hit.id), name),
    );
  }

  function draw() {
    const [hadFocus, currentId] = [hasFocus(), hits[current]?.id];
    hits = picturesOf();
    const looks = (hit) => JSON.stringify([hit.id, hit.name, hit.thumbnail, Boolean(hit.missing), hit.isNew, percent(hit.closeness), hit.aspects, hit.partner, hit.source, session.sort && hit.date, session.boxOf(hit.id), hit.verified]);
    tiles = new Map(hits.map((hit) => [looks(hit), tiles.get(looks(hit)) ?? tileOf(hit)]));
    arrange(element, new Set(tiles.values()));
    for (const [n, tile] of [...element.children].entries()) {
      showVerdict(tile, session.verdictOn(hits[n].id)).classList.toggle("has-left", Boolean(hits[n].hasLeft));
    }
    makeCurrent(Math.max(0, placeOf(currentId)));
    if (hadFocus && !hasFocus()) focus(current, false);
  }

  function makeCurrent(index) {
    current = index;
    for (const [n, tile] of [...element.children].entries()) setTabbable(tile, n === index);
  }

  function focus(index, scrolling = true) {
    element.children[index]?.querySelector("a").focus({ preventScroll: true });
    if (scrolling) element.children[index]?.scrollIntoView({ block: "nearest" });
  }

  const focusOn = (id) => focus(placeOf(id));

  function markAndAdvance(verdict) {
    const hit = hits[current];
    if (!hit || !session.takesMarks) return;
    session.mark([hit.id], verdict);
    announcer.textContent = `${nameOf(hit)}: ${verdict ? "right" : "wrong"}`;
    focus(Math.min(current + 1, hits.length - 1));
  }

  const columns = () => getComputedStyle(element).gridTemplateColumns.split(" ").length;
  element.addEventListener("keydown", (event) => stepInGrid(event, current, columns(), hits.length, focus));
  keepDrawn("marks", draw, session.signal);

  return {
    parts: [element, announcer],
    hasFocus,
    currentId: () => hits[current]?.id,
    draw,
    focus,
    focusOn,
    keys: {
      y: () => markAndAdvance(true),
      n: () => markAndAdvance(false),
      // Up and down still scroll the page while the focus is elsewhere.
      arrowleft: () => hasFocus() || focus(current),
      arrowright: () => hasFocus() || focus(current),
      f: () => element.children[current]?.querySelector(".opens")?.click(),
      v: () => hits.length && enlarge(current),
      a: () => hits.length && addExample(hits[current]),
      o: () => hits.length && mayMoveBoxes && moveOnTile(hits[current]),
    },
  };
}

/** The buttons `undo` and `restWrong` of any marked list, with their keys. Undo leads back to its picture in the `grids`. */
export function markingButtons(session, ...grids) {
  function takeBack() {
    const id = session.undo();
    for (const grid of grids) grid.focusOn(id);
  }
  const undo = h("button", { onclick: takeBack }, labelled("undo", "Undo"), keyHint("U"));
  const restWrong = h("button", { onclick: () => session.mark(session.unmarked, false) }, "The rest are wrong");
  function draw() {
    undo.ariaDisabled = !session.steps.length && session.working !== "refine";
    restWrong.ariaDisabled = !session.unmarked.length;
    restWrong.hidden = !session.hits.length;
  }
  keepDrawn("marks", draw, session.signal);
  shortcuts({ u: takeBack, "ctrl+z": takeBack, "shift+n": () => restWrong.isConnected && restWrong.click() }, session.signal);
  return { undo, restWrong };
}
