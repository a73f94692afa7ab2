/** Zooming and panning by mouse, touch and keyboard. */

import { h, iconButton } from "../core/dom.js";

const STEP = 1.6;
const DOUBLE_TAP_STEP = 2.5;
const DOUBLE_TAP_MS = 400;
const DOUBLE_TAP_PX = 30;
const DRAG_PX = 6;
const SWIPE_PX = 50;
const WHEEL_PX_TO_DOUBLE = 250;
const WHEEL_LINE_PX = 30;
const SHARE_OF_THE_FRAME = 0.75;
const MIDDLE = { x: 0, y: 0 };
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
const mean = (points, axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length;

/**
 * Shows a part of some content in `frame`. The content lays itself out by the frame's CSS properties `--scale`,
 * `--left`, `--top`, `--width` and `--height`. Scale 1 shows all of it.
 *
 * - `measure(width, height)` gives, for a frame of that size, the content's `width` and `height` at scale 1, the
 *   `largest` scale, and whether the wheel `scrolls` along it instead of zooming.
 * - `onSwipe(step)` hears of a finger that moved sideways where there was nothing more to pan to.
 * - `onTap(event)` hears of a click or a tap, and gives a function to call unless that turns out to be half of a double one.
 * - `landmarks()` gives the elements that buttons and keys zoom towards, where the content is mostly empty.
 */
export function zoomable(frame, { measure, onSwipe, onTap, landmarks = () => [], signal }) {
  let scale = 1;
  // The point of the content that lies in the middle of the frame, as shares of its width and height.
  const centre = { x: 0.5, y: 0.5 };
  let room = { x: 0, y: 0 };
  let size = { x: 0, y: 0 };
  let fitted = { largest: 1 };

  function draw() {
    if (!frame.clientWidth || !frame.clientHeight) return;
    room = { x: frame.clientWidth, y: frame.clientHeight };
    fitted = measure(room.x, room.y);
    scale = clamp(scale, 1, fitted.largest);
    size = { x: fitted.width * scale, y: fitted.height * scale };
    for (const [axis, start, extent] of [["x", "--left", "--width"], ["y", "--top", "--height"]]) {
      const margin = Math.min(0.5, room[axis] / size[axis] / 2);
      centre[axis] = clamp(centre[axis], margin, 1 - margin);
      frame.style.setProperty(start, `${room[axis] / 2 - centre[axis] * size[axis]}px`);
      frame.style.setProperty(extent, `${size[axis]}px`);
    }
    frame.style.setProperty("--scale", scale);
    frame.classList.toggle("zoomed", scale > 1);
    zoomOut.ariaDisabled = whole.ariaDisabled = scale === 1;
    zoomIn.ariaDisabled = scale === fitted.largest;
  }

  function pan(x, y) {
    centre.x -= x / size.x;
    centre.y -= y / size.y;
    draw();
  }

  /** A point of the window, as seen from the middle of the frame. */
  function fromMiddle(x, y) {
    const box = frame.getBoundingClientRect();
    return { x: x - box.left - box.width / 2, y: y - box.top - box.height / 2 };
  }

  function middleOf(element) {
    const box = element.getBoundingClientRect();
    return fromMiddle(box.left + box.width / 2, box.top + box.height / 2);
  }

  /** The landmark that has the focus, or else the one nearest to the middle. */
  function target() {
    const all = landmarks();
    const points = (all.includes(document.activeElement) ? [document.activeElement] : all).map(middleOf);
    return points.sort((a, b) => distance(a, MIDDLE) - distance(b, MIDDLE))[0] ?? MIDDLE;
  }

  /** Zooms so that what lies at `fixed` stays there. */
  function zoom(factor, fixed = factor > 1 ? target() : MIDDLE) {
    const applied = clamp(scale * factor, 1, fitted.largest) / scale;
    for (const axis of ["x", "y"]) centre[axis] += (fixed[axis] / size[axis]) * (1 - 1 / applied);
    scale *= factor;
    draw();
  }

  /** Goes to a scale, with the point at those shares of the content as near to the middle as it can be. */
  function showAt(wanted, x = 0.5, y = 0.5) {
    scale = wanted;
    Object.assign(centre, { x, y });
    draw();
  }

  const pointers = new Map();
  let gesture;
  let lastTap;
  let singleTap;
  const pointOf = (event) => fromMiddle(event.clientX, event.clientY);

  function press(event) {
    if (event.button !== 0) return;
    clearTimeout(singleTap);
    if (event.isPrimary) pointers.clear();
    pointers.set(event.pointerId, pointOf(event));
    const hidden = { left: centre.x * size.x - room.x / 2, right: (1 - centre.x) * size.x - room.x / 2 };
    gesture = pointers.size === 1 ? { start: pointOf(event), hidden } : { isDrag: true, isPinch: true };
  }

  function drag(event) {
    if (!pointers.has(event.pointerId)) return;
    gesture.isDrag ||= distance(gesture.start, pointOf(event)) > DRAG_PX;
    if (!gesture.isDrag) return;
    const before = [...pointers.values()];
    const now = [...pointers.set(event.pointerId, pointOf(event)).values()];
    const spread = (points) => Math.max(1, distance(points[0], points.at(-1)));
    zoom(spread(now) / spread(before), { x: mean(before, "x"), y: mean(before, "y") });
    pan(mean(now, "x") - mean(before, "x"), mean(now, "y") - mean(before, "y"));
  }

  function release(event) {
    if (!pointers.delete(event.pointerId) || event.type === "pointercancel" || gesture.isPinch) return;
    const end = pointOf(event);
    if (!gesture.isDrag) return tap({ ...end, time: event.timeStamp }, event);
    const [x, y] = [end.x - gesture.start.x, end.y - gesture.start.y];
    const isSideways = Math.abs(x) > Math.max(SWIPE_PX, 1.5 * Math.abs(y));
    const wasAtEdge = gesture.hidden[x > 0 ? "left" : "right"] < 1;
    if (isSideways && wasAtEdge && event.pointerType !== "mouse") onSwipe?.(x > 0 ? -1 : 1);
  }

  // Not `dblclick`: phones do not all send it, and it also comes when the first click opened this frame.
  function tap(point, event) {
    const isSecond = lastTap && point.time - lastTap.time < DOUBLE_TAP_MS && distance(point, lastTap) < DOUBLE_TAP_PX;
    lastTap = isSecond ? null : point;
    if (isSecond) zoom(scale < fitted.largest ? DOUBLE_TAP_STEP : 1 / scale, point);
    else if (onTap) singleTap = setTimeout(onTap(event), DOUBLE_TAP_MS);
  }

  function wheel(event) {
    event.preventDefault();
    const [x, y] = [event.deltaX, event.deltaY].map((delta) => delta * (event.deltaMode ? WHEEL_LINE_PX : 1));
    // A touchpad reports a pinch as small turns of the wheel with Ctrl.
    if (event.ctrlKey) zoom(2 ** (clamp(-4 * y, -125, 125) / WHEEL_PX_TO_DOUBLE), pointOf(event));
    else if (fitted.scrolls && scale > 1) pan(...(size.x > size.y ? [-x - y, 0] : [-x, -y]));
    else if (Math.abs(x) > Math.abs(y)) pan(-x, 0);
    else zoom(2 ** (-y / WHEEL_PX_TO_DOUBLE), pointOf(event));
  }

  function onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const factor = { "+": STEP, "=": STEP, "-": 1 / STEP, 0: 0.5 / scale }[event.key];
    const arrow = scale > 1 && ARROWS[event.key];
    if (factor) zoom(factor);
    else if (arrow) pan((arrow[0] * room.x) / 4, (arrow[1] * room.y) / 4);
    else return;
    event.preventDefault();
  }

  // The end of a drag is no click on what lies under the pointer. A click by keyboard has no `detail`.
  frame.addEventListener("click", (event) => gesture?.isDrag && event.detail && event.preventDefault(), { capture: true });
  frame.addEventListener("dragstart", (event) => event.preventDefault());
  frame.addEventListener("wheel", wheel, { passive: false });
  frame.addEventListener("pointerdown", press);
  addEventListener("pointermove", drag, { signal });
  for (const type of ["pointerup", "pointercancel"]) addEventListener(type, release, { signal });
  new ResizeObserver(draw).observe(frame);
  frame.classList.add("zoomable");

  const zoomIn = iconButton("plus", "Zoom in", () => zoom(STEP), { "aria-keyshortcuts": "Plus" });
  const zoomOut = iconButton("minus", "Zoom out", () => zoom(1 / STEP), { "aria-keyshortcuts": "-" });
  const whole = iconButton("fit", "Show all of it", () => showAt(1), { "aria-keyshortcuts": "0" });
  return {
    /** The buttons, which belong over the frame but not within it. */
    controls: h("div", { class: "zoom-controls", "data-repeats": true }, zoomOut, zoomIn, whole),
    /** Handles +, -, 0 and the arrow keys. */
    onKey,
    showAt,
    /** Fills most of the frame with a box, whose edges are shares of the content. */
    showBox({ left, top, right, bottom }) {
      const fits = Math.min(room.x / (fitted.width * (right - left)), room.y / (fitted.height * (bottom - top)));
      showAt(SHARE_OF_THE_FRAME * fits, (left + right) / 2, (top + bottom) / 2);
    },
    /** The arguments with which `showAt` returns here. */
    position: () => [scale, centre.x, centre.y],
    /** Pans to an element of the content. */
    reveal(element) {
      const { x, y } = middleOf(element);
      pan(-x, -y);
    },
  };
}
