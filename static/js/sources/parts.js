/** Finds shots and pages in their file, of which only the needed stretches are fetched. */

import { imageList } from "../library/grid.js";

/** The pictures on a page share its number, and follow it. */
export const positionOf = ({ source }) => source.page ?? source.start;

/** The images of the file in order. Each function resolves with nothing beyond the file's ends. */
export async function partsOf(source) {
  const list = await imageList({ source: source.id, sort: "source", order: "asc" });
  const at = async (index) => (index >= 0 && index < list.total ? list.at(index) : undefined);

  /** How many come before the first whose position passes the test. */
  async function countUntil(passes) {
    let [low, high] = [0, list.total];
    while (low < high) {
      const middle = (low + high) >> 1;
      const image = await at(middle);
      if (!image || passes(positionOf(image))) high = middle;
      else low = middle + 1;
    }
    return low;
  }
  const indexOf = (position) => countUntil((other) => other >= position);
  const indexAfter = (position) => countUntil((other) => other > position);

  /** The page with this number, or the shot that runs at this time. */
  async function find(position) {
    const last = await at(Math.max(0, (await indexAfter(position)) - 1));
    return last && at(await indexOf(positionOf(last)));
  }

  /** The shot or page after that one, or before it. */
  async function beside(position, step) {
    if (step > 0) return at(await indexAfter(position));
    const current = await find(position);
    const earlier = current && (await at((await indexOf(positionOf(current))) - 1));
    return earlier && find(positionOf(earlier));
  }
  return { total: list.total, at, indexOf, find, beside };
}
