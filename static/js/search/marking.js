/** The results of a search with the controls for teaching: what the search and teach views share. */

import { imageUrl } from "../core/api.js";
import { emptyState, h, show } from "../core/dom.js";
import { shortcuts } from "../core/keys.js";
import { reported } from "../core/notices.js";
import { icon } from "../parts/icons.js";
import { onSaving, savingState } from "./outbox.js";
import { resultsGrid } from "./results.js";

const SAVING = { saved: "Saved", saving: "Saving…", failing: "Not saved yet", unkept: "Read-only: marks only refine" };
const KEYS = [
  ["Y", "right, and on to the next"],
  ["N", "wrong, and on to the next"],
  ["Shift N", "the rest are wrong"],
  ["R", "refine"],
  ["U", "undo"],
  ["M", "more results"],
  ["V", "enlarge"],
  ["A", "add as an example"],
  ["Arrows", "move"],
  ["/", "search by words"],
];

export const keyHint = (key) => h("kbd", { "aria-hidden": true }, key);

/** Returns the parts for the view to place. */
export function marking(session, signal) {
  const grid = resultsGrid(session);
  const unmarked = () => session.hits.map((hit) => hit.id).filter((id) => !session.marks.has(id));
  const actions = {
    refine: reported(async () => {
      if (!session.marks.size || !session.isRanking) return;
      await session.refine();
      scrollTo(0, 0);
    }),
    undo: () => grid.focusOn(session.undo()),
    restWrong: () => unmarked().length && session.mark(unmarked(), false),
    more: reported(async () => {
      if (!session.isRanking) return;
      const first = session.hits.length;
      if (session.hasMore) await session.more();
      grid.focus(first);
    }),
  };
  const refine = h("button", { class: "primary", hidden: !session.isRanking, onclick: actions.refine }, "Refine", keyHint("R"));
  const undo = h("button", { onclick: actions.undo }, icon("undo"), h("span", { class: "wide" }, "Undo"), keyHint("U"));
  const restWrong = h("button", { onclick: actions.restWrong }, "The rest are wrong");
  const more = h("button", { onclick: actions.more }, "More results", keyHint("M"));
  const nothing = emptyState("Nothing more to show", `No other picture is left${session.isRanking ? ", or none matches the filters" : " to mark against this one"}.`);
  const tally = h("p", { class: "tally" });
  const found = h("div", { class: "found" });

  function draw() {
    const [right, wrong] = [session.marked(true), session.marked(false)];
    refine.ariaDisabled = !session.marks.size;
    undo.ariaDisabled = !session.canUndo;
    restWrong.ariaDisabled = !unmarked().length;
    more.hidden = !session.hasMore;
    nothing.hidden = session.hits.length > 0;
    const state = savingState();
    const saving = h("span", { class: `saving ${state}` }, SAVING[state]);
    show(tally, session.marks.size || state !== "saved" ? [`${right.length} right, ${wrong.length} wrong · `, saving] : "Mark results right or wrong.");
    const earlier = right.filter((id) => !session.hits.some((hit) => hit.id === id)).slice(-24);
    if (found.dataset.ids === earlier.join()) return;
    found.dataset.ids = earlier.join();
    show(found, earlier.length > 0 && h("h2", {}, "Marked right so far"), earlier.map((id) => h("img", { src: imageUrl(id), alt: "" })));
  }
  session.addEventListener("change", draw);
  onSaving(draw, signal);
  draw();
  const { refine: r, undo: u, more: m } = actions;
  shortcuts({ ...grid.keys, r, u, m, "ctrl+z": u, "shift+n": actions.restWrong }, signal);

  const keys = KEYS.filter(([key]) => (key !== "A" || !session.text) && (session.isRanking || !["R", "M"].includes(key)));
  const legend = h("dl", {}, keys.map(([key, meaning]) => [h("dt", {}, h("kbd", {}, key)), h("dd", {}, meaning)]));
  return {
    controls: [tally, h("div", { class: "row" }, refine, undo)],
    extras: [found, h("details", { class: "keys", open: true }, h("summary", {}, "Keys"), legend)],
    results: [grid.parts, nothing, h("div", { class: "row centre" }, restWrong, more)],
  };
}

/** The query stays in view beside the results, or above them on a phone. */
export function layOut(root, { query, controls, extras, toolbar, results }) {
  const panel = h("section", { class: "query", "aria-label": "Your query" }, query, h("div", { class: "controls" }, controls), extras);
  show(root, h("div", { class: "searching" }, panel, h("div", { class: "answer" }, h("div", { class: "toolbar" }, toolbar), results)));
}
