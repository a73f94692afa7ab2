/** A grid of any length that keeps only the tiles near the screen, and only the latest pages of images. */

import { report } from "../core/actions.js";
import { get } from "../core/api.js";
import { nextChange } from "../core/changes.js";
import { arrange, h, show } from "../core/dom.js";
import { setTabbable, stepInGrid } from "../core/keys.js";

const PAGE = 200;
const MOST_PAGES = 20;
const SPARE_ROWS = 3;
// Browsers limit an element's height. Beyond this, a pixel of scrolling moves the grid by more than one.
const TALLEST = 8e6;
// Dragging the scrollbar passes many pages that nobody will look at.
const SETTLE_MS = 80;

/** Any place in a long list of images. A page that is kept is not fetched again, so a change calls for a new list. */
export async function imageList(parameters) {
  const pages = new Map();

  function page(number) {
    if (!pages.has(number)) {
      const request = get("/images", { ...parameters, limit: PAGE, offset: number * PAGE });
      const entry = { request, items: [] };
      pages.set(number, entry);
      request.then(({ items }) => (entry.items = items), () => pages.delete(number));
    }
    if (pages.size > MOST_PAGES) pages.delete(pages.keys().next().value);
    return pages.get(number).request;
  }

  return {
    total: (await page(0)).total,
    has: (index) => pages.has(Math.floor(index / PAGE)),
    /** Undefined if the library has shrunk since. */
    at: async (index) => (await page(Math.floor(index / PAGE))).items[index % PAGE],
    /** The `{ image, index }` of an id, if it is on a page that has arrived. */
    find(id) {
      for (const [number, { items }] of pages) {
        const place = items.findIndex((image) => image.id === id);
        if (place >= 0) return { image: items[place], index: number * PAGE + place };
      }
    },
  };
}

const placeOf = (tile) => tile.ariaPosInSet - 1;
const looksOf = ({ name, thumbnail, missing, partner, source }) => JSON.stringify([name, thumbnail, missing, partner, source]);
const controlsOf = (tile) => [...tile.querySelectorAll("a, button, input")];

/**
 * `contentOf(image, place)` fills a tile. `place()` gives the tile's index, which changes with the list.
 * The grid must be in the document before `showList` is called.
 */
export function virtualGrid(contentOf, signal) {
  const element = h("ul", { class: "virtual", "aria-label": "Pictures" });
  const tiles = new Map();
  let list = { total: 0 };
  let columns = 1;
  let cell = 1;
  let stretch = 1;
  let current = 0;
  let offset;

  /** Shows the image in the tile. The focus stays on the same control. */
  function put(tile, image) {
    const isSame = tile.image && looksOf(tile.image) === looksOf(image);
    tile.image = image;
    if (isSame) return;
    const focused = controlsOf(tile).indexOf(document.activeElement);
    show(tile, contentOf(image, () => placeOf(tile)));
    setTabbable(tile, placeOf(tile) === current);
    controlsOf(tile)[focused]?.focus({ preventScroll: true });
  }

  async function fill(tile) {
    if (!list.has(placeOf(tile))) await new Promise((resolve) => setTimeout(resolve, SETTLE_MS));
    if (!tile.isConnected) return;
    try {
      const image = await list.at(placeOf(tile));
      if (image) put(tile, image);
    } catch (error) {
      if (error.isOutage) nextChange("tick").then(() => fill(tile));
      else report(error);
    }
  }

  function enter(tile, index) {
    tiles.set(index, Object.assign(tile, { ariaPosInSet: index + 1, ariaSetSize: list.total }));
  }

  function tileAt(index) {
    if (!tiles.has(index)) {
      const tile = h("li", { class: "tile" });
      element.insertBefore(tile, [...element.children].find((other) => placeOf(other) > index) ?? null);
      enter(tile, index);
      tile.filled = fill(tile);
    }
    return tiles.get(index);
  }

  /** Sizes the grid for the list and the screen. */
  function measure() {
    columns = Math.max(3, Math.floor(element.clientWidth / 180));
    cell = element.clientWidth / columns;
    const height = Math.ceil(list.total / columns) * cell;
    element.style.height = `${Math.min(height, TALLEST)}px`;
    element.style.setProperty("--cell", `${cell}px`);
    stretch = height > TALLEST ? (height - innerHeight) / (TALLEST - innerHeight) : 1;
    // A message that comes or goes above the screen must not move the pictures.
    const before = offset;
    offset = element.getBoundingClientRect().top + scrollY;
    if (scrollY > before && Math.abs(offset - before) >= 1) scrollBy(0, offset - before);
  }

  function draw() {
    if (!element.clientWidth) return;
    measure();
    const scrolled = -element.getBoundingClientRect().top;
    const shift = Math.max(0, Math.min(scrolled, TALLEST - innerHeight)) * (stretch - 1);
    const first = Math.max(0, Math.floor((scrolled + shift) / cell) - SPARE_ROWS) * columns;
    const end = Math.min(list.total, first + (Math.ceil(innerHeight / cell) + 2 * SPARE_ROWS + 1) * columns);
    for (const [index, tile] of tiles) {
      if ((index < first || index >= end) && !tile.contains(document.activeElement)) {
        tile.remove();
        tiles.delete(index);
      }
    }
    for (let index = first; index < end; index += 1) tileAt(index);
    for (const [index, tile] of tiles) {
      tile.style.left = `${(index % columns) * cell}px`;
      tile.style.top = `${Math.floor(index / columns) * cell - shift}px`;
    }
    if (!tiles.has(current)) makeCurrent(firstInSight());
  }

  /** The tiles whose middle is on the screen and clear of the page's header, in order. */
  function inSight() {
    const edge = document.getElementById("top").offsetHeight;
    return [...element.children].filter((tile) => {
      const middle = tile.getBoundingClientRect().top + cell / 2;
      return middle > edge && middle < innerHeight;
    });
  }

  function firstInSight() {
    const tile = inSight()[0] ?? element.firstChild;
    return tile ? placeOf(tile) : 0;
  }

  function makeCurrent(index) {
    current = index;
    for (const [other, tile] of tiles) setTabbable(tile, other === index);
  }

  async function focus(index) {
    if (!tiles.has(index)) {
      scrollBy(0, element.getBoundingClientRect().top + (Math.floor(index / columns) * cell) / stretch);
      draw();
    }
    const tile = tileAt(index);
    makeCurrent(index);
    await tile.filled;
    if (current === index) tile.querySelector("a")?.focus();
  }

  /** Focuses a tile that is in sight, without scrolling, if `isWanted()` still holds once it is filled. */
  async function focusInSight(isWanted) {
    draw();
    if (!list.total || !isWanted()) return;
    if (!inSight().includes(tiles.get(current))) makeCurrent(firstInSight());
    const tile = tiles.get(current);
    await tile?.filled;
    if (isWanted()) tile?.querySelector("a")?.focus({ preventScroll: true });
  }

  /** Fetches the pages of `next` on which the pictures of the tiles are likely to be. */
  async function prefetch(next) {
    const fetchAll = (places) => Promise.all(places.filter((place) => place >= 0 && place < next.total).map(next.at));
    await fetchAll([...tiles.keys()]);
    const unfound = [...tiles.values()].filter((tile) => tile.image && !next.find(tile.image.id));
    await fetchAll(unfound.map((tile) => placeOf(tile) + next.total - list.total));
  }

  /** Gives each tile its picture's place in the list, and drops those whose picture is not found. */
  function rearrange() {
    const before = [...tiles.values()];
    tiles.clear();
    for (const tile of before) {
      const found = tile.image && list.find(tile.image.id);
      if (!found || tiles.has(found.index)) continue;
      enter(tile, found.index);
      put(tile, found.image);
    }
    arrange(element, new Set([...tiles.values()].sort((a, b) => placeOf(a) - placeOf(b))));
  }

  /** Shows another state of the list. The pictures in sight stay in sight, and the focus stays with its picture. */
  async function showList(next) {
    await prefetch(next);
    if (signal.aborted) return;
    const rowOf = (tile) => Math.floor(placeOf(tile) / columns);
    const rows = new Map(inSight().map((tile) => [tile, rowOf(tile)]));
    const [held, hadFocus] = [tiles.get(current), element.contains(document.activeElement)];
    // At the top nothing is held in place, so that new pictures are seen as they arrive.
    const isScrolled = element.getBoundingClientRect().top < 0;
    list = next;
    rearrange();
    element.hidden = !list.total;
    makeCurrent(held?.isConnected ? placeOf(held) : Math.max(0, Math.min(current, list.total - 1)));
    if (!list.total) return;
    const scrolled = scrollY - offset;
    measure();
    // The median, because a renamed picture may have gone its own way.
    const moves = [...rows].filter(([tile]) => tile.isConnected).map(([tile, row]) => rowOf(tile) - row).sort((a, b) => a - b);
    if (isScrolled && moves.length) scrollTo(0, offset + scrolled + (moves[moves.length >> 1] * cell) / stretch);
    draw();
    const isPushedOut = () => held?.contains(document.activeElement) && rows.has(held) && !inSight().includes(held);
    if (hadFocus) await focusInSight(() => document.activeElement === document.body || isPushedOut());
  }

  element.addEventListener("focusin", (event) => makeCurrent(placeOf(event.target.closest("li"))));
  element.addEventListener("keydown", (event) => stepInGrid(event, current, columns, list.total, focus));
  for (const name of ["scroll", "resize"]) addEventListener(name, draw, { signal, passive: true });
  return { element, draw, showList, focus, focusInSight, list: () => list, current: () => current };
}
