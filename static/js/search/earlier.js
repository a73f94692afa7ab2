/** The marked pictures that are not among the results, so that every mark can be corrected. */

import { imagesWith } from "../core/api.js";
import { h } from "../core/dom.js";
import { markingGrid } from "./results.js";

/** `onDrawn` gets its pictures whenever they may have changed. */
export async function markedEarlier(session, chosen, onDrawn) {
  // One whose mark is taken back keeps its place, or the next would slide under the pointer.
  const known = new Map();
  const isResult = (id) => session.hits.some((hit) => hit.id === id);
  const pictures = () => [...known.values()].filter((image) => image && !isResult(image.id));
  const grid = markingGrid(session, pictures, { class: "marking earlier", "aria-labelledby": "marked-earlier" }, false, chosen);
  const element = h("section", { class: "stack", hidden: true }, h("h2", { id: "marked-earlier" }, "Marked earlier"), grid.parts);
  let results = [];

  async function follow() {
    const ids = [...session.marks.given(true), ...session.marks.given(false)].filter((id) => !isResult(id));
    if (results[0]?.id !== session.hits[0]?.id) for (const id of known.keys()) ids.includes(id) || known.delete(id);
    // What has just left the results need not be asked for.
    for (const hit of results) if (ids.includes(hit.id) && !known.has(hit.id)) known.set(hit.id, hit);
    results = session.hits;
    const unknown = ids.filter((id) => !known.has(id));
    const draw = () => {
      grid.draw();
      element.hidden = !pictures().length;
      onDrawn(pictures());
    };
    draw();
    if (!unknown.length) return;
    for (const image of await imagesWith(unknown)) known.set(image.id, image);
    for (const id of unknown) if (!known.has(id)) known.set(id, null);
    draw();
  }
  session.addEventListener("change", () => follow().catch(() => {}));
  await follow();
  return { ...grid, element };
}
