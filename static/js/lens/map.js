/** A sample of the library on a plane, moving between where it lay without learning and where it lies now. */

import { reported } from "../core/actions.js";
import { get, isReadOnly, lensPath } from "../core/api.js";
import { keepDrawn, onChange } from "../core/changes.js";
import { emptyState, h, show, titles, update } from "../core/dom.js";
import { onViewKey } from "../core/keys.js";
import { keepInHistory, libraryLink } from "../core/router.js";
import { follow } from "../core/sync.js";
import { counted, versionName } from "../core/words.js";
import { zoomable } from "../parts/zoom.js";
import { searchLink } from "../search/query.js";
import { nameOf } from "../sources/words.js";
import { currentLens } from "./current.js";
import { rollbackNote } from "./versions.js";

const GLIDE_MS = 1400;
const REFRESH_MS = 2000;
const CELLS = 100;
const CELL_PX = 80; // at the largest scale: a picture, which has 72 by then, and a gap
const MARGINS_PX = 112; // the most that the style sheet leaves free around the pictures
const ROWS_TO_WALK = 12;

/** Moves each place to the nearest free cell of a grid. Copies have one place, and no zoom would part them. */
function spreadOut(places) {
  const taken = new Set();
  const isFree = (cell) => cell.every((n) => n >= 0 && n <= CELLS) && !taken.has(cell.join());
  return places.map((place) => {
    const [x, y] = place.map((share) => Math.round(Math.max(0, Math.min(1, share)) * CELLS));
    for (let reach = 0; ; reach++) {
      const steps = Array.from({ length: 2 * reach + 1 }, (_, n) => n - reach).sort((a, b) => Math.abs(a) - Math.abs(b));
      const ring = steps.flatMap((n) => [[x + n, y - reach], [x + reach, y + n], [x - n, y + reach], [x - reach, y - n]]);
      const cell = ring.find(isFree);
      if (!cell) continue;
      taken.add(cell.join());
      return cell.map((n) => n / CELLS);
    }
  });
}

/** The pictures as links, in rows that run to and fro, so that the next one is near. */
function points(items) {
  const [before, after] = ["before", "after"].map((layout) => spreadOut(items.map((item) => item[layout])));
  const row = (n) => Math.floor(after[n][1] * ROWS_TO_WALK);
  const order = [...items.keys()].sort((a, b) => row(a) - row(b) || (after[a][0] - after[b][0]) * (row(a) % 2 ? -1 : 1));
  return order.map((n) => {
    const [{ id, thumbnail }, name] = [items[n], nameOf(items[n])];
    // Hundreds of tab stops would be a trap, so N and P lead from one to the next.
    const element = h("a", { href: searchLink([id]), title: name, tabindex: -1 }, h("img", { src: thumbnail, alt: name }));
    const coordinates = { x0: before[n][0], y0: before[n][1], x1: after[n][0], y1: after[n][1] };
    for (const [axis, value] of Object.entries(coordinates)) element.style.setProperty(`--${axis}`, value);
    return element;
  });
}

function zoomablePlane(signal) {
  const sheet = h("div", { class: "sheet" });
  const plane = h("div", { class: "plane", tabindex: 0, role: "group", "aria-label": "Map of the pictures", "aria-describedby": "map-keys" }, sheet);
  const measure = (width, height) => ({ width, height, largest: (CELLS * CELL_PX) / Math.max(CELL_PX, Math.min(width, height) - MARGINS_PX) });
  const zoom = zoomable(plane, { measure, landmarks: () => [...sheet.children], signal });

  function walk(step) {
    const all = [...sheet.children];
    const from = all.indexOf(document.activeElement);
    const target = all.at(from < 0 ? Math.min(0, step) : (from + step) % all.length);
    target.focus({ preventScroll: true });
    zoom.reveal(target);
  }
  onViewKey((event) => {
    const step = !event.ctrlKey && !event.metaKey && { n: 1, p: -1 }[event.key.toLowerCase()];
    if (step && sheet.firstChild) walk(step);
    else zoom.onKey(event);
  }, signal);
  return { sheet, zoom, element: h("div", { class: "atlas" }, plane, zoom.controls) };
}

/** The slider from before learning to after, with a button for each end. */
function learningSlider(sheet, signal) {
  let frame;
  let goal;
  /** Also ends a glide, unless that leads on to `target`. */
  const place = (share, target = share) => {
    cancelAnimationFrame(frame);
    goal = target;
    slider.value = share * 100;
    sheet.style.setProperty("--learned", share);
  };
  function glide(target) {
    const [from, started] = [slider.value / 100, performance.now()];
    const isInstant = matchMedia("(prefers-reduced-motion: reduce)").matches;
    const step = () => {
      const t = isInstant ? 1 : Math.min(1, (performance.now() - started) / GLIDE_MS);
      place(from + (target - from) * t * t * (3 - 2 * t), target);
      if (t < 1 && !signal.aborted) frame = requestAnimationFrame(step);
    };
    step();
  }
  const slider = h("input", { type: "range", min: 0, max: 100, "aria-label": "From before learning to after", oninput: () => place(slider.value / 100) });
  const end = (label, target) => h("button", { onclick: () => glide(target) }, label);
  place(0);
  return { element: h("div", { class: "row slider" }, end("Before", 0), slider, end("After", 1)), glide, place, share: () => goal };
}

function hintFor({ metric_version, pinned }) {
  if (metric_version) return `Slide to see how ${pinned ? versionName(metric_version) : "learning"} has moved them.`;
  return pinned || isReadOnly() ? "" : "Teach the lens, and they will move.";
}

export async function mapView(root, _parameters, signal) {
  const { name } = currentLens();
  const summary = h("p", { class: "quiet", role: "status" }, "Laying out the pictures…");
  const plane = zoomablePlane(signal);
  const slider = learningSlider(plane.sheet, signal);
  const key = (text) => h("kbd", {}, text);
  const keys = h("p", { class: "keys quiet", id: "map-keys" }, "Scroll or press ", key("+"), " ", key("-"), " to zoom, and drag or use the arrow keys to move. ", key("N"), " ", key("P"), " go from picture to picture, and ", key("Enter"), " searches with it.");
  const empty = emptyState("Nothing to map", "Add some pictures first.", libraryLink());
  for (const element of [slider.element, plane.element, keys, empty]) element.hidden = true;
  const rollback = h("div", { tabindex: -1 });
  show(root, h("div", { class: "toolbar" }, titles("Map", summary), slider.element), rollback, plane.element, keys, empty);

  let drawn;
  async function draw() {
    const map = await get(`${lensPath(name)}/map`, { limit: innerWidth < 700 ? 200 : 400 });
    if (JSON.stringify(map) === JSON.stringify(drawn)) return;
    const { items, metric_version } = map;
    if (plane.sheet.contains(document.activeElement)) plane.sheet.parentElement.focus();
    show(plane.sheet, points(items));
    empty.hidden = items.length > 0;
    summary.hidden = plane.element.hidden = keys.hidden = !items.length;
    slider.element.hidden = !items.length || !metric_version;
    const left = !drawn && history.state?.map;
    if (left) plane.zoom.showAt(...left.zoom);
    if (left?.version === metric_version) slider.place(left.share);
    else if (metric_version && metric_version !== drawn?.metric_version) slider.glide(1);
    drawn = map;
    drawWords();
  }

  function drawWords() {
    update(rollback, rollbackNote(currentLens()));
    if (drawn) summary.textContent = `${counted(drawn.items.length, "picture")}; similar ones lie close together. ${hintFor(currentLens())}`;
  }
  keepDrawn("lenses", drawWords, signal);

  const refresh = follow([], draw, signal);
  // A layout takes the server a while, and an import changes the library every second.
  let timer;
  const drawSoon = () => {
    clearTimeout(timer);
    timer = setTimeout(reported(refresh), REFRESH_MS);
  };
  onChange("images", drawSoon, signal);
  await refresh();
  keepInHistory(() => ({ map: { zoom: plane.zoom.position(), share: slider.share(), version: drawn.metric_version } }), signal);
  onChange("lenses", reported(() => currentLens().metric_version !== drawn.metric_version && refresh()), signal);
}
