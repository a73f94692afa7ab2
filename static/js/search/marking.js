/** The results of a search with the controls for teaching: what the search and teach views share. */

import { reported } from "../core/actions.js";
import { byId, idsOf, imagesWith, isReadOnly } from "../core/api.js";
import { keepDrawn, onChange } from "../core/changes.js";
import { emptyState, h, show, update } from "../core/dom.js";
import { isTyping, keyHint, shortcuts } from "../core/keys.js";
import { change } from "../core/router.js";
import { listOf } from "../library/selection.js";
import { imageSelection, setActions } from "../parts/set_actions.js";
import { openedFileLine } from "../sources/tiles.js";
import { filesInWords, imagesInWords } from "../sources/words.js";
import { compareLink } from "./compare.js";
import { orderInWords } from "./order.js";
import { savingState } from "./outbox.js";
import { listCaption, shortfallOf } from "./outdated.js";
import { addressOf } from "./query.js";
import { markingButtons, markingGrid } from "./results.js";

const SAVING = { saved: "Saved", sending: "Saving…", failing: "Not saved yet", unkept: "Read-only: marks only refine" };
const KEYS = [
  ["Y", "right, and on to the next"],
  ["N", "wrong, and on to the next"],
  ["Shift N", "the rest are wrong"],
  ["R", "refine"],
  ["U", "undo"],
  ["M", "more results"],
  ["V", "enlarge"],
  ["F", "the file’s other hits"],
  ["A", "add as an example"],
  ["O", "move the box"],
  ["X", "select"],
  ["B", "before and after"],
  ["Arrows", "move"],
  ["/", "words or a colour"],
];

/** The marked pictures that are not among the results, so that every mark can be corrected. `load` draws them. */
function markedEarlier(session, chosen) {
  // One whose mark is taken back keeps its place, or the next would slide under the pointer.
  const known = new Map();
  const isResult = (id) => session.hits.some((hit) => hit.id === id);
  const pictures = () => [...known.values()].filter((image) => image && !isResult(image.id));
  const grid = markingGrid(session, pictures, { class: "marking earlier", "aria-labelledby": "marked-earlier" }, false, chosen);
  const element = h("section", { class: "stack", hidden: true }, h("h2", { id: "marked-earlier" }, "Marked earlier"), grid.parts);
  let results = [];

  function draw() {
    grid.draw();
    element.hidden = !pictures().length;
    chosen?.draw();
  }

  async function load() {
    const ids = session.marked.filter((id) => !isResult(id));
    if (results[0]?.id !== session.hits[0]?.id) for (const id of known.keys()) ids.includes(id) || known.delete(id);
    // What has just left the results need not be asked for.
    for (const hit of results) if (ids.includes(hit.id) && !known.has(hit.id)) known.set(hit.id, hit);
    results = session.hits;
    const unknown = ids.filter((id) => !known.has(id));
    draw();
    if (!unknown.length) return;
    const images = byId(await imagesWith(unknown));
    for (const id of unknown) known.set(id, images.get(id));
    draw();
  }
  onChange("marks", () => load().catch(() => {}), session.signal);
  return { ...grid, element, pictures, load };
}

/** The search as a download is headed and named by it. */
function queryOf({ examples, text, modifiers }) {
  const { image, query } = addressOf(examples);
  return { image_ids: image, query_ids: query, text, ...modifiers };
}

/**
 * `shown()` gives the results and then the pictures marked earlier. The set is those that are not marked wrong.
 * The selection outlasts a refinement, so that it can gather from several.
 */
function foundPictures(session, { root, shown, currentId, onCleared }) {
  const found = () => shown().filter(({ id }) => session.verdictOn(id) ?? session.hits.some((hit) => hit.id === id));
  const placeOf = (id) => idsOf(shown()).indexOf(id);
  const closeness = new Map();

  /** A download counts its ranks by place. What was marked right before a refinement comes first, and then the closest. */
  function describe(images) {
    const [results, places] = [byId(session.hits), new Map(shown().map(({ id }, place) => [id, place]))];
    const merit = ({ id, closeness }) => (session.verdictOn(id) && !results.has(id) ? 2 : 0) + (closeness ?? 0);
    const place = ({ id }) => places.get(id) ?? -1;
    const rated = images.map((image) => ({ ...image, closeness: closeness.get(image.id), box: session.boxOf(image.id) ?? image.box }));
    return { images: rated.sort((a, b) => merit(b) - merit(a) || place(a) - place(b)), query: queryOf(session), isFolded: session.isFolded };
  }
  const chosen = imageSelection({ root, list: () => listOf(shown()), current: () => placeOf(currentId()), describe, everything: async () => found(), onCleared, onToggled: () => session.keep() }, session.signal);
  const words = h("span", { class: "quiet" });
  const actions = [h("button", { onclick: chosen.all }, "Select all"), setActions(() => describe(found()))];
  const element = h("div", { class: "row centre whole-set", role: "group", "aria-label": "All that was found" }, words, h("span", { class: "row" }, actions));

  function draw() {
    for (const hit of session.hits) closeness.set(hit.id, hit.closeness);
    const count = found().length;
    element.hidden = !count;
    words.textContent = `${(session.isFolded ? filesInWords : imagesInWords)(found())}${count < shown().length ? ", without the wrong ones" : ""}:`;
  }
  return { ...chosen, element, draw, placeOf };
}

function captionOf(session) {
  const describe = () => ({ words: shortfallOf(session.list) || orderInWords(session), before: session.lensChange || (session.list.lacksNewcomers && (session.isInside ? "more pictures were looked into" : "the library changed")) });
  return listCaption(describe, h("button", { onclick: () => change({ refined: null }) }, "Search again"), session.signal);
}

/**
 * Draws the results with the view's own parts: the `query`, which stays in sight, a button `next`, the `toolbar`, and
 * what goes `above` the results. `isComparable` says whether it leads to “Before and after”.
 * The first result gets the focus.
 */
export async function marking(root, session, { query, next, toolbar, above, isComparable }) {
  const { isRanking, signal } = session;
  const shown = () => [...session.hits, ...earlier.pictures()];
  const onCleared = () => document.activeElement.closest(".tile") || grid.focus(0, false);
  const inUse = () => (earlier.hasFocus() ? earlier : grid);
  const found = isRanking ? foundPictures(session, { root, shown, currentId: () => inUse().currentId(), onCleared }) : null;
  const grid = markingGrid(session, () => session.hits, { class: "marking results", "aria-label": isRanking ? "Results" : "Pictures to mark" }, true, found);
  const earlier = markedEarlier(session, found);
  const [opened] = await Promise.all([session.filter.source ? openedFileLine(session.filter.source, "All results") : null, earlier.load()]);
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
  const otherCause = session.cutoff ? `, or none is at least ${session.cutoff}% close` : ", or none matches the filters";
  const nothing = emptyState("Nothing more to show", `No other picture is left${isRanking ? otherCause : " to mark against this one"}.`);
  const tally = h("p", { class: "tally quiet" });

  function draw() {
    refine.ariaDisabled = !session.marked.length;
    refine.ariaBusy = session.working === "refine";
    more.ariaBusy = session.working === "more";
    more.hidden = !isRanking || !session.list.hasMore;
    nothing.hidden = session.hits.length > 0 || Boolean(session.isFilling);
    const state = savingState();
    const count = (verdict, word) => h("span", { class: "whole" }, `${session.given(verdict).length} ${word}`);
    const counts = [count(true, "right"), ", ", count(false, "wrong"), " · ", h("span", { class: `saving ${state}` }, SAVING[state])];
    if (session.isGone) return update(tally, h("span", { class: "saving failing" }, "The query was deleted or has expired. Marks are not saved."));
    update(tally, session.marked.length || !["saved", "unkept"].includes(state) ? counts : `Mark results right or wrong${isReadOnly() ? " to refine this search" : ""}.`);
  }
  keepDrawn(["marks", "tick", "regions"], draw, signal);
  const inGrid = Object.keys(grid.keys).map((key) => [key, () => inUse().keys[key]()]);
  const compare = isComparable ? compareLink({ class: "button" }, "Before and after", keyHint("B")) : null;
  shortcuts({ ...Object.fromEntries(inGrid), r, m, b: () => compare?.click() }, signal);

  const keys = KEYS.filter(([key]) => (key !== "A" || !(session.text || session.colour || session.isInside)) && (key !== "O" || session.isInside) && (key !== "F" || grid.parts[0].querySelector(".opens")) && (key !== "B" || compare) && (isRanking || !["R", "M", "X"].includes(key)));
  const legend = h("dl", {}, keys.map(([key, meaning]) => [h("dt", {}, h("kbd", {}, key)), h("dd", {}, meaning)]));
  const controls = h("div", { class: "controls" }, tally, h("div", { class: "row" }, refine, undo), next);
  const panel = h("section", { class: "query", "aria-label": "Your query" }, query, controls, h("details", { class: "keys", open: true }, h("summary", {}, "Keys"), legend));
  const results = h("div", { class: "stack" }, isRanking && captionOf(session), grid.parts, nothing, h("div", { class: "row centre" }, restWrong, more), found?.element, earlier.element);
  show(root, h("div", { class: "searching" }, panel, h("div", { class: "answer" }, h("div", { class: "toolbar" }, toolbar, compare), above, opened, results)), found?.bar);
  if (!isTyping(document.activeElement)) root.querySelector(".results .picture")?.focus({ preventScroll: true });
}
