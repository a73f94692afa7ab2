/** The results of a search with the controls for teaching: what the search and teach views share. */

import { reported } from "../core/actions.js";
import { keepDrawn } from "../core/changes.js";
import { emptyState, h, show, update } from "../core/dom.js";
import { isTyping, keyHint, shortcuts } from "../core/keys.js";
import { change } from "../core/router.js";
import { counted } from "../core/words.js";
import { currentLens } from "../lens/current.js";
import { labelled } from "../parts/icons.js";
import { networkBacklog } from "../parts/progress.js";
import { foundPictures, markedEarlier } from "./found.js";
import { savingState } from "./outbox.js";
import { markingGrid } from "./results.js";

const SAVING = { saved: "Saved", sending: "Saving…", failing: "Not saved yet", unkept: "Read-only: marks only refine" };
const KEYS = [
  ["Y", "right, and on to the next"],
  ["N", "wrong, and on to the next"],
  ["Shift N", "the rest are wrong"],
  ["R", "refine"],
  ["U", "undo"],
  ["M", "more results"],
  ["V", "enlarge"],
  ["A", "add as an example"],
  ["X", "select"],
  ["B", "before and after"],
  ["Arrows", "move"],
  ["/", "search by words"],
];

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
  }
  keepDrawn("marks", draw, session.signal);
  shortcuts({ u: takeBack, "ctrl+z": takeBack, "shift+n": () => restWrong.isConnected && restWrong.click() }, session.signal);
  return { undo, restWrong };
}

/** Says so when the results were found while pictures waited for a network. */
function shortfallOf({ standIn, waiting }) {
  const lacking = waiting > 0 && `Found without ${counted(waiting, "picture")} in which objects were not yet recognised.`;
  const words = standIn ? "Found as the lens compared before, since its new model had not yet read all pictures." : lacking;
  return words && [h("span", {}, words), !networkBacklog() && searchAgain("Search them all")];
}

const searchAgain = (label) => h("button", { onclick: () => change({ refined: null }) }, label);

/** Returns the parts for the view to place. */
export async function marking(root, session) {
  const { isRanking, signal } = session;
  const shown = () => [...session.hits, ...earlier.pictures()];
  const onCleared = () => document.activeElement.closest(".tile") || grid.focus(0, false);
  const found = isRanking ? foundPictures(session, { root, shown, onCleared }) : null;
  const grid = markingGrid(session, () => session.hits, { class: "marking results", "aria-label": isRanking ? "Results, closest first" : "Pictures to mark" }, true, found);
  const earlier = markedEarlier(session, found);
  await earlier.load();
  const r = reported(async () => {
    if (!session.marked.length || !isRanking || !(await session.refine())) return;
    scrollTo(0, 0);
    grid.focus(0, false);
  });
  const m = reported(async () => {
    const first = session.hits.length;
    if (!more.hidden && (await session.more())) grid.focus(first);
  });
  const refine = h("button", { class: "primary", hidden: !isRanking, onclick: r }, "Refine", keyHint("R"));
  const more = h("button", { onclick: m }, "More results", keyHint("M"));
  const { undo, restWrong } = markingButtons(session, grid, earlier);
  const outdated = h("p", { class: "row centre quiet" }, "The lens has changed since it found these.", searchAgain("Search again"));
  const otherCause = session.cutoff ? `, or none is at least ${session.cutoff}% close` : ", or none matches the filters";
  const nothing = emptyState("Nothing more to show", `No other picture is left${isRanking ? otherCause : " to mark against this one"}.`);
  const [tally, shortfall] = [h("p", { class: "tally quiet" }), h("p", { class: "note-line" })];

  function draw() {
    refine.ariaDisabled = !session.marked.length;
    refine.ariaBusy = session.working === "refine";
    more.ariaBusy = session.working === "more";
    more.hidden = !isRanking || !session.list.hasMore;
    nothing.hidden = session.hits.length > 0;
    outdated.hidden = !isRanking || session.list.version === currentLens().metric_version;
    update(shortfall, shortfallOf(session.list));
    const state = savingState();
    const count = (verdict, word) => h("span", { class: "whole" }, `${session.given(verdict).length} ${word}`);
    const counts = [count(true, "right"), ", ", count(false, "wrong"), " · ", h("span", { class: `saving ${state}` }, SAVING[state])];
    update(tally, session.marked.length || state !== "saved" ? counts : "Mark results right or wrong.");
  }
  keepDrawn(["marks", "lenses", "tick"], draw, signal);
  const inGrid = Object.keys(grid.keys).map((key) => [key, () => (earlier.hasFocus() ? earlier : grid).keys[key]()]);
  shortcuts({ ...Object.fromEntries(inGrid), r, m }, signal);

  const keys = KEYS.filter(([key]) => (key !== "A" || !session.text) && (isRanking || !["R", "M", "X"].includes(key)));
  const legend = h("dl", {}, keys.map(([key, meaning]) => [h("dt", {}, h("kbd", {}, key)), h("dd", {}, meaning)]));
  return {
    controls: [tally, h("div", { class: "row" }, refine, undo)],
    extras: h("details", { class: "keys", open: true }, h("summary", {}, "Keys"), legend),
    results: h("div", { class: "stack" }, shortfall, grid.parts, nothing, h("div", { class: "row centre" }, restWrong, more), outdated, found?.element, earlier.element),
    selectionBar: found?.bar,
  };
}

/** The query stays in view beside the results, or above them on a phone. The first result gets the focus. */
export function layOut(root, { query, controls, extras, toolbar, results, selectionBar }) {
  const panel = h("section", { class: "query", "aria-label": "Your query" }, query, h("div", { class: "controls" }, controls), extras);
  show(root, h("div", { class: "searching" }, panel, h("div", { class: "answer" }, h("div", { class: "toolbar" }, toolbar), results)), selectionBar);
  if (!isTyping(document.activeElement)) root.querySelector(".results .picture")?.focus({ preventScroll: true });
}
