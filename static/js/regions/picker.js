/** Choosing a box on a picture: by pointing at one of its regions, or by dragging. */

import { get } from "../core/api.js";
import { h, show } from "../core/dom.js";
import { centreOf, place, sidesOf } from "./boxes.js";

export const SMALLEST_DRAWN = 0.04;
const DRAG_PX = 8;
const ON_A_DOT_PX = 14;

/** Resolves with the boxes of the things in a library image or in a stored query's picture. */
export async function regionsOf(example) {
  const { items } = await get(typeof example === "number" ? `/images/${example}/regions` : `/queries/${encodeURIComponent(example)}/regions`);
  return items.map(({ box }) => box);
}

/** Where the pointer is, in shares of the element. */
function pointIn(element, { clientX, clientY }) {
  const { left, top, width, height } = element.getBoundingClientRect();
  return [(clientX - left) / width, (clientY - top) / height];
}

const leastBy = (boxes, measure) => boxes.toSorted((a, b) => measure(a) - measure(b))[0];

/** Regions overlap. The smallest is often only a corner of what is meant, so being near a box's centre counts too. */
function meantAt(boxes, point, { width, height }) {
  const offsets = (box) => centreOf(box).map((centre, axis) => Math.abs(point[axis] - centre));
  const fromDot = (box) => Math.hypot(offsets(box)[0] * width, offsets(box)[1] * height);
  const offCentre = (box) => Math.max(...offsets(box).map((offset, axis) => offset / sidesOf(box)[axis]));
  const nearest = leastBy(boxes, fromDot);
  if (nearest && fromDot(nearest) <= ON_A_DOT_PX) return nearest;
  return leastBy(boxes.filter((box) => offCentre(box) <= 0.5), (box) => offCentre(box) + Math.sqrt(sidesOf(box)[0] * sidesOf(box)[1]));
}

function whereabouts(box) {
  const [column, row] = centreOf(box).map((share) => Math.floor(share * 3));
  return [["top", "", "bottom"][row], ["left", "", "right"][column]].filter(Boolean).join(" ") || "middle";
}

/**
 * A layer to lie exactly over a picture, whose regions light up under the pointer. Each has a dot, which is also its
 * button for the keyboard: `onPress(box)` hears of that. A pointer's click is the caller's to tell from a drag.
 */
export function regionLayer(onPress) {
  const [lit, dots] = [h("div", { class: "lit", hidden: true }), h("div", { role: "group", "aria-label": "Things in the picture" })];
  const element = h("div", { class: "regions" }, lit, dots);
  let boxes = [];
  const light = (box) => place(lit, box);
  const at = (event) => meantAt(boxes, pointIn(element, event), element.getBoundingClientRect());

  function dot(box, n) {
    const button = h("button", { type: "button", class: "dot", "aria-label": `Thing ${n + 1} of ${boxes.length}, ${whereabouts(box)}`, onclick: () => onPress(box), onfocus: () => light(box), onblur: () => light(null) });
    [button.style.left, button.style.top] = centreOf(box).map((share) => `${share * 100}%`);
    return button;
  }
  element.addEventListener("pointermove", (event) => light(event.buttons ? null : at(event)));
  // A finger leaves as it lifts, and what it has chosen should stay lit.
  element.addEventListener("pointerleave", (event) => event.pointerType === "touch" || light(null));
  return {
    element,
    /** Lights the region at a pointer's event, and gives its box. */
    lightAt(event) {
      light(at(event));
      return at(event);
    },
    offer(found) {
      boxes = found.toSorted((a, b) => centreOf(a)[0] - centreOf(b)[0]);
      light(null);
      show(dots, boxes.map(dot));
    },
  };
}

/** Lets the user drag boxes on an element, with the presses for which `mayStart(event)` holds. `onClick(event)` hears of a press that did not move. */
export function dragBoxes(element, { onDraw, onEnd, onClick, mayStart = () => true }) {
  const pointOf = (event) => pointIn(element, event).map((share) => Math.max(0, Math.min(1, share)));
  let press;
  element.addEventListener("pointerdown", (event) => {
    if (event.button !== 0 || !event.isPrimary || !mayStart(event)) return;
    element.setPointerCapture(event.pointerId);
    press = { id: event.pointerId, start: pointOf(event), x: event.clientX, y: event.clientY };
  });
  element.addEventListener("pointermove", (event) => {
    if (press?.id !== event.pointerId) return;
    press.hasMoved ||= Math.hypot(event.clientX - press.x, event.clientY - press.y) > DRAG_PX;
    const [[left, right], [top, bottom]] = pointOf(event).map((now, axis) => [now, press.start[axis]].sort((a, b) => a - b));
    if (!press.hasMoved || Math.min(right - left, bottom - top) < SMALLEST_DRAWN) return;
    press.box = { left, top, right, bottom };
    onDraw(press.box);
  });
  function release(event) {
    if (press?.id !== event.pointerId) return;
    const { hasMoved, box } = press;
    press = null;
    if (event.type === "pointercancel") return;
    if (!hasMoved) onClick?.(event);
    else if (box) onEnd?.(box);
  }
  for (const type of ["pointerup", "pointercancel"]) element.addEventListener(type, release);
}
