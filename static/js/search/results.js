/** The grid of results, where each can be marked by mouse, touch or keyboard. */

import { h, show } from "../core/dom.js";
import { setTabbable, stepInGrid } from "../core/keys.js";
import { percent } from "../core/words.js";
import { icon, iconButton } from "../parts/icons.js";
import { openViewer } from "../parts/viewer.js";
import { MOST_EXAMPLES, searchLink, searchWith } from "./query.js";

const MIDDLE_BUTTON = 1;
const VERDICTS = [
  { verdict: true, name: "right", label: "Right", picture: "right" },
  { verdict: false, name: "wrong", label: "Wrong", picture: "close" },
];

export function resultsGrid(session) {
  const element = h("ol", { class: "results", "aria-label": session.isRanking ? "Results, closest first" : "Pictures to mark" });
  const announcer = h("p", { class: "unseen", role: "status" });
  let tiles = new Map();
  let current = 0;
  const scale = `100% is ${session.text ? "a perfect fit to the words" : "the same picture"}, 0% no closer than a random picture`;

  async function enlarge(index) {
    session.click(session.hits[index].id);
    const onUse = (id, how) => session.click(id, how === "downloaded");
    focus(await openViewer((n) => session.hits[n], session.hits.length, index, onUse));
  }
  const addExample = (hit) => !session.text && session.examples.length < MOST_EXAMPLES && searchWith([...session.examples, hit.id]);

  function tileOf(hit, index) {
    const button = ({ verdict, name, label, picture }) => {
      const onclick = () => session.mark([hit.id], session.marks.get(hit.id) === verdict ? undefined : verdict);
      return h("button", { class: name, "aria-label": `${label}: ${hit.name}`, onclick }, icon(picture), h("span", {}, label));
    };
    const onclick = () => session.click(hit.id);
    const onauxclick = (event) => event.button === MIDDLE_BUTTON && onclick();
    const closeness = session.isRanking && h("span", { class: "closeness", title: scale }, percent(hit.closeness), h("span", { class: "unseen" }, " close"));
    return h(
      "li",
      { class: "tile", onfocusin: () => makeCurrent(index) },
      h("a", { class: "picture", href: searchLink([hit.id], session.filter), title: hit.name, onclick, onauxclick }, h("img", { src: hit.thumbnail, alt: hit.name }), closeness),
      h("div", { class: "tools" }, !session.text && iconButton("plus", `Add ${hit.name} as an example`, () => addExample(hit)), iconButton("enlarge", `Enlarge ${hit.name}`, () => enlarge(index))),
      h("div", { class: "verdicts" }, VERDICTS.map(button)),
    );
  }

  function draw() {
    const hadFocus = element.contains(document.activeElement);
    const isNewList = !tiles.has(session.hits[0]) || session.hits.length < tiles.size;
    tiles = new Map(session.hits.map((hit, index) => [hit, tiles.get(hit) ?? tileOf(hit, index)]));
    if (isNewList) show(element, [...tiles.values()]);
    else element.append(...[...tiles.values()].slice(element.children.length));
    for (const [hit, tile] of tiles) {
      for (const { verdict, name } of VERDICTS) {
        const given = session.marks.get(hit.id) === verdict;
        tile.classList.toggle(`is-${name}`, given);
        tile.querySelector(`.${name}`).ariaPressed = given;
      }
    }
    makeCurrent(isNewList ? 0 : current);
    if (isNewList && hadFocus) focus(0);
  }

  function makeCurrent(index) {
    current = index;
    for (const [n, tile] of [...element.children].entries()) setTabbable(tile, n === index);
  }

  function focus(index) {
    element.children[index]?.querySelector("a").focus({ preventScroll: true });
    element.children[index]?.scrollIntoView({ block: "nearest" });
  }

  function markAndAdvance(verdict) {
    const hit = session.hits[current];
    if (!hit) return;
    session.mark([hit.id], verdict);
    announcer.textContent = `${hit.name}: ${verdict ? "right" : "wrong"}`;
    focus(Math.min(current + 1, session.hits.length - 1));
  }

  element.addEventListener("keydown", (event) => {
    const columns = getComputedStyle(element).gridTemplateColumns.split(" ").length;
    const target = stepInGrid(event, current, columns, session.hits.length);
    if (target !== null) focus(target);
  });
  session.addEventListener("change", draw);
  draw();

  const withCurrent = (action) => () => session.hits.length && action(current);
  return {
    parts: [element, announcer],
    focusOn: (id) => focus(session.hits.findIndex((hit) => hit.id === id)),
    focus,
    keys: {
      y: () => markAndAdvance(true),
      n: () => markAndAdvance(false),
      v: withCurrent(enlarge),
      a: withCurrent((index) => addExample(session.hits[index])),
    },
  };
}
