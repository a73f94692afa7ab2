/** What a search has found, as a set: selecting some of it, and acting on all of it. */

import { h } from "../core/dom.js";
import { counted } from "../core/words.js";
import { idsOf } from "../library/bulk.js";
import { selection } from "../library/selection.js";
import { setActions } from "../parts/set_actions.js";

/**
 * `shown()` gives the results and then the pictures marked earlier. The set is those that are not marked wrong.
 * The selection outlasts a refinement, so that it can gather from several.
 */
export function foundPictures(session, { root, shown, onCleared }, signal) {
  const isResult = (id) => session.hits.some((hit) => hit.id === id);
  const found = () => shown().filter(({ id }) => session.marks.of(id) ?? isResult(id));
  function list() {
    const pictures = shown();
    function find(id) {
      const index = pictures.findIndex((picture) => picture.id === id);
      return index < 0 ? undefined : { index };
    }
    return { total: pictures.length, at: (index) => pictures[index], find };
  }
  const chosen = selection({ root, grid: { list }, listing: {}, everything: found, onCleared }, signal);
  const words = h("span", { class: "quiet" });
  const actions = [h("button", { onclick: chosen.all }, "Select all"), setActions(() => ({ ids: idsOf(found()) }))];
  const element = h("div", { class: "row centre whole-set", role: "group", "aria-label": "All that was found" }, words, h("span", { class: "row" }, actions));

  function draw() {
    const count = found().length;
    element.hidden = !count;
    words.textContent = `${counted(count, "picture")}${count < shown().length ? ", without the wrong ones" : ""}:`;
  }
  return { ...chosen, element, draw, toggle: (id, extend) => chosen.toggle(list().find(id).index, extend) };
}
