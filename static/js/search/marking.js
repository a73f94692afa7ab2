/** The results of a search with the controls for teaching: what the search and teach views share. */

import { emptyState, h, show } from "../core/dom.js";
import { isTyping, shortcuts } from "../core/keys.js";
import { reported } from "../core/notices.js";
import { change } from "../core/router.js";
import { currentLens, onLensChange } from "../lens/current.js";
import { icon } from "../parts/icons.js";
import { markedEarlier } from "./earlier.js";
import { foundPictures } from "./found.js";
import { meanwhileNote } from "./meanwhile.js";
import { onSaving, savingState } from "./outbox.js";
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

export const keyHint = (key) => h("kbd", { "aria-hidden": true }, key);

/** Returns the parts for the view to place. */
export async function marking(root, session, signal) {
  let markedBefore = [];
  const shown = () => [...session.hits, ...markedBefore];
  const onCleared = () => document.activeElement.closest(".tile") || grid.focus(0, false);
  const found = session.isRanking ? foundPictures(session, { root, shown, onCleared }, signal) : null;
  const label = session.isRanking ? "Results, closest first" : "Pictures to mark";
  const grid = markingGrid(session, () => session.hits, { class: "marking results", "aria-label": label }, true, found);
  const earlier = await markedEarlier(session, found, (pictures) => {
    markedBefore = pictures;
    found?.draw();
  });
  const unmarked = () => session.hits.map((hit) => hit.id).filter((id) => session.marks.of(id) === null);
  const actions = {
    refine: reported(async () => {
      if (!session.marks.size || !session.isRanking || !(await session.refine())) return;
      scrollTo(0, 0);
      grid.focus(0, false);
    }),
    undo() {
      const id = session.undo();
      for (const one of [grid, earlier]) one.focusOn(id);
    },
    restWrong: () => session.mark(unmarked(), false),
    more: reported(async () => {
      const first = session.hits.length;
      if (session.hasMore && (await session.more())) grid.focus(first);
    }),
  };
  const refine = h("button", { class: "primary", hidden: !session.isRanking, onclick: actions.refine }, "Refine", keyHint("R"));
  const undo = h("button", { onclick: actions.undo }, icon("undo"), h("span", { class: "wide" }, "Undo"), keyHint("U"));
  const restWrong = h("button", { onclick: actions.restWrong }, "The rest are wrong");
  const more = h("button", { onclick: actions.more }, "More results", keyHint("M"));
  const again = h("button", { onclick: () => change({ refined: null }) }, "Search again");
  const outdated = h("p", { class: "row centre quiet" }, "The lens has changed since it found these.", again);
  const otherCause = session.cutoff ? `, or none is at least ${session.cutoff}% close` : ", or none matches the filters";
  const nothing = emptyState("Nothing more to show", `No other picture is left${session.isRanking ? otherCause : " to mark against this one"}.`);
  const tally = h("p", { class: "tally" });

  function draw() {
    refine.ariaDisabled = !session.marks.size;
    refine.ariaBusy = session.working === "refine";
    more.ariaBusy = session.working === "more";
    undo.ariaDisabled = !session.canUndo;
    restWrong.ariaDisabled = !unmarked().length;
    more.hidden = !session.hasMore;
    nothing.hidden = session.hits.length > 0;
    outdated.hidden = !session.isRanking || session.version === currentLens().metric_version;
    const state = savingState();
    const count = (verdict, word) => h("span", { class: "whole" }, `${session.marks.given(verdict).length} ${word}`);
    const counts = [count(true, "right"), ", ", count(false, "wrong"), " · ", h("span", { class: `saving ${state}` }, SAVING[state])];
    show(tally, session.marks.size || state !== "saved" ? counts : "Mark results right or wrong.");
  }
  session.addEventListener("change", draw);
  onSaving(draw, signal);
  onLensChange(draw, signal);
  draw();
  const { refine: r, undo: u, more: m } = actions;
  const inGrid = Object.keys(grid.keys).map((key) => [key, () => (earlier.hasFocus() ? earlier : grid).keys[key]()]);
  shortcuts({ ...Object.fromEntries(inGrid), r, u, m, "ctrl+z": u, "shift+n": actions.restWrong }, signal);
  if (found) shortcuts({ "ctrl+a": found.all, t: found.tag, delete: found.remove, escape: found.clear }, signal);

  const keys = KEYS.filter(([key]) => (key !== "A" || !session.text) && (session.isRanking || !["R", "M", "X"].includes(key)));
  const legend = h("dl", {}, keys.map(([key, meaning]) => [h("dt", {}, h("kbd", {}, key)), h("dd", {}, meaning)]));
  return {
    controls: [tally, h("div", { class: "row" }, refine, undo)],
    extras: h("details", { class: "keys", open: true }, h("summary", {}, "Keys"), legend),
    results: h("div", { class: "stack" }, meanwhileNote(session, signal), grid.parts, nothing, h("div", { class: "row centre" }, restWrong, more), outdated, found?.element, earlier.element),
    selectionBar: found?.bar,
  };
}

/** The query stays in view beside the results, or above them on a phone. The first result gets the focus. */
export function layOut(root, { query, controls, extras, toolbar, results, selectionBar }) {
  const panel = h("section", { class: "query", "aria-label": "Your query" }, query, h("div", { class: "controls" }, controls), extras);
  show(root, h("div", { class: "searching" }, panel, h("div", { class: "answer" }, h("div", { class: "toolbar" }, toolbar), results)), selectionBar);
  if (!isTyping(document.activeElement)) root.querySelector(".results .picture")?.focus({ preventScroll: true });
}
