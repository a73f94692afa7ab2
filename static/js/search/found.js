/** What a search has found beyond its list: the pictures marked earlier, and all of it as a set. */

import { byId, idsOf, imagesWith } from "../core/api.js";
import { onChange } from "../core/changes.js";
import { h } from "../core/dom.js";
import { counted } from "../core/words.js";
import { imageSelection, listOf } from "../library/selection.js";
import { setActions } from "../parts/set_actions.js";
import { markingGrid } from "./results.js";

/** The marked pictures that are not among the results, so that every mark can be corrected. `load` draws them. */
export function markedEarlier(session, chosen) {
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

/**
 * `shown()` gives the results and then the pictures marked earlier. The set is those that are not marked wrong.
 * The selection outlasts a refinement, so that it can gather from several.
 */
export function foundPictures(session, { root, shown, onCleared }) {
  const found = () => shown().filter(({ id }) => session.verdictOn(id) ?? session.hits.some((hit) => hit.id === id));
  const chosen = imageSelection({ root, list: () => listOf(shown()), everything: async () => found(), onCleared }, session.signal);
  const words = h("span", { class: "quiet" });
  const actions = [h("button", { onclick: chosen.all }, "Select all"), setActions(() => ({ ids: idsOf(found()) }))];
  const element = h("div", { class: "row centre whole-set", role: "group", "aria-label": "All that was found" }, words, h("span", { class: "row" }, actions));

  function draw() {
    const count = found().length;
    element.hidden = !count;
    words.textContent = `${counted(count, "picture")}${count < shown().length ? ", without the wrong ones" : ""}:`;
  }
  function toggle(id, extend) {
    session.keep();
    chosen.toggle(idsOf(shown()).indexOf(id), extend);
  }
  return { ...chosen, element, draw, toggle };
}
