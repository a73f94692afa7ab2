/** A grid of pictures, where each can be marked by mouse, touch or keyboard. */

import { h, show } from "../core/dom.js";
import { setTabbable, stepInGrid } from "../core/keys.js";
import { reported } from "../core/notices.js";
import { percent } from "../core/words.js";
import { selectBox } from "../library/selection.js";
import { iconButton } from "../parts/icons.js";
import { openViewer } from "../parts/viewer.js";
import { MOST_EXAMPLES, searchLink } from "./query.js";
import { showVerdict, verdictButtons } from "./verdicts.js";

const MIDDLE_BUTTON = 1;

/** `picturesOf()` gives what it shows. Only `areResults` have a closeness, and report clicks. With a `chosen`, they can be selected. */
export function markingGrid(session, picturesOf, attributes, areResults, chosen) {
  const element = h("ol", attributes);
  const announcer = h("p", { class: "unseen", role: "status" });
  let hits = [];
  let tiles = new Map();
  let current = 0;
  const scale = `100% is ${session.usesWords ? "a perfect fit to the words" : "the same picture"}, 0% no closer than a random picture`;
  const use = (id, isTaken) => (areResults ? session.click(id, isTaken) : session.keep());
  const buttonsOf = (hit) => verdictButtons(hit.name, () => session.marks.of(hit.id), (verdict) => session.mark([hit.id], verdict));

  const enlarge = reported(async (index) => {
    const shown = hits;
    use(shown[index].id);
    const last = await openViewer((n) => shown[n], shown.length, index, (id, how) => use(id, how === "downloaded"), buttonsOf);
    session.keep();
    focusOn(shown[last].id);
  });
  const takesExamples = session.examples && !session.text;
  const addExample = (hit) => takesExamples && session.examples.length < MOST_EXAMPLES && session.carryOnWith([...session.examples, hit.id]);
  function select(hit, extend) {
    session.keep();
    chosen.toggle(hit.id, extend);
  }
  const placeOf = (id) => hits.findIndex((hit) => hit.id === id);

  function tileOf(hit) {
    function onclick(event) {
      if (!chosen || chosen.isEmpty()) return use(hit.id);
      event.preventDefault();
      select(hit, event.shiftKey);
    }
    const onauxclick = (event) => event.button === MIDDLE_BUTTON && use(hit.id);
    const closeness = areResults && session.isRanking && h("span", { class: "closeness", title: scale }, percent(hit.closeness), h("span", { class: "unseen" }, " close"));
    const picture = h("img", { src: hit.thumbnail, alt: hit.name, loading: areResults ? null : "lazy" });
    return h(
      "li",
      { class: "tile", "data-id": hit.id, onfocusin: () => makeCurrent(placeOf(hit.id)) },
      h("a", { class: "picture", href: searchLink([hit.id], session.filter), title: hit.name, onclick, onauxclick }, picture, closeness, hit.isNew && h("span", { class: "badge new" }, "new"), hit.missing && h("span", { class: "badge missing" }, "missing")),
      h("div", { class: "tools" }, takesExamples && iconButton("plus", `Add ${hit.name} as an example`, () => addExample(hit)), iconButton("enlarge", `Enlarge ${hit.name}`, () => enlarge(placeOf(hit.id)))),
      buttonsOf(hit),
      chosen && selectBox(hit, chosen.has(hit.id), (extend) => select(hit, extend)),
    );
  }

  function draw() {
    const [hadFocus, currentId] = [element.contains(document.activeElement), hits[current]?.id];
    hits = picturesOf();
    const looks = (hit) => JSON.stringify([hit.id, hit.name, hit.thumbnail, Boolean(hit.missing), hit.isNew, percent(hit.closeness)]);
    tiles = new Map(hits.map((hit) => [looks(hit), tiles.get(looks(hit)) ?? tileOf(hit)]));
    const wanted = [...tiles.values()];
    // Tiles that stay are not touched, so that they keep the focus and a click under way.
    const grows = [...element.children].every((tile, n) => tile === wanted[n]);
    if (grows) element.append(...wanted.slice(element.children.length));
    else show(element, wanted);
    for (const [n, tile] of wanted.entries()) showVerdict(tile, session.marks.of(hits[n].id));
    makeCurrent(Math.max(0, placeOf(currentId)));
    if (!grows && hadFocus) focus(current, false);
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
    if (!hit) return;
    session.mark([hit.id], verdict);
    announcer.textContent = `${hit.name}: ${verdict ? "right" : "wrong"}`;
    focus(Math.min(current + 1, hits.length - 1));
  }

  element.addEventListener("keydown", (event) => {
    const columns = getComputedStyle(element).gridTemplateColumns.split(" ").length;
    const target = stepInGrid(event, current, columns, hits.length);
    if (target !== null) focus(target);
  });
  session.addEventListener("change", draw);
  draw();

  const withCurrent = (action) => () => hits.length && action(current);
  return {
    parts: [element, announcer],
    hasFocus: () => element.contains(document.activeElement),
    draw,
    focus,
    focusOn,
    keys: {
      y: () => markAndAdvance(true),
      n: () => markAndAdvance(false),
      v: withCurrent(enlarge),
      a: withCurrent((index) => addExample(hits[index])),
      ...(chosen && { x: withCurrent((index) => select(hits[index], false)), "shift+x": withCurrent((index) => select(hits[index], true)) }),
    },
  };
}
