/** Boxes, which are `{left, top, right, bottom}` in shares of a picture: their form in an address and in a request, and their outline. */

import { svg } from "../core/dom.js";

export const EDGES = ["left", "top", "right", "bottom"];
// The server's limit, and its precision.
const SMALLEST = 0.02;
const STEPS = 10_000;

const inSteps = (share) => Math.round(share * STEPS);

export const sidesOf = ({ left, top, right, bottom }) => [right - left, bottom - top];

export const centreOf = ({ left, top, right, bottom }) => [(left + right) / 2, (top + bottom) / 2];

/** Where a box of a part lies in the whole, given the part's own box there. */
export function boxWithin(part, box) {
  const [width, height] = sidesOf(part);
  return { left: part.left + box.left * width, top: part.top + box.top * height, right: part.left + box.right * width, bottom: part.top + box.bottom * height };
}

/** The box with these edges, or null if it can hold no thing. */
function boxWith(edges) {
  const box = Object.fromEntries(EDGES.map((name, n) => [name, edges[n]]));
  const isSound = edges.length === 4 && edges.every((edge) => edge >= 0 && edge <= 1) && sidesOf(box).every((side) => inSteps(side) >= inSteps(SMALLEST));
  return isSound ? box : null;
}

/** Such as `0.25,0,0.75,0.5`. */
export const boxAsText = (box) => EDGES.map((name) => inSteps(box[name]) / STEPS).join();

export const boxInText = (text) => boxWith(text.split(",").map(Number));

/** Twelve letters and digits, for an address that holds many boxes. */
export const packed = (box) => EDGES.map((name) => inSteps(box[name]).toString(36).padStart(3, "0")).join("");

export const unpacked = (text) => boxWith(text.match(/.{3}/g).map((digits) => Number.parseInt(digits, 36) / STEPS));

/** The field `boxes` of a request about these images, if any of them has a `box`. */
export function boxesField(images) {
  const boxed = images.filter(({ box }) => box);
  return boxed.length ? { boxes: Object.fromEntries(boxed.map(({ id, box }) => [id, box])) } : {};
}

/** Lays an element over a box, within a parent that is as large as the picture. Without a box it is hidden. */
export function place(element, box) {
  element.hidden = !box;
  if (box) element.style.inset = [box.top, 1 - box.right, 1 - box.bottom, box.left].map((share) => `${share * 100}%`).join(" ");
  return element;
}

/** The outline of a box, to lie over a `picture` that is fitted into its frame. It is null without a box. */
export function outlineOn(picture, box) {
  if (!box) return null;
  const around = `M${box.left} ${box.top}H${box.right}V${box.bottom}H${box.left}z`;
  const shapes = svg("g", { visibility: "hidden" }, svg("path", { class: "shade", d: `M0 0H1V1H0z${around}` }), svg("path", { class: "rim", d: around }), svg("path", { class: "edge", d: around }));
  const outline = svg("svg", { class: "outline", "aria-hidden": "true" }, shapes);
  // With the picture's proportions, the browser fits both into the frame alike.
  function fit() {
    const { naturalWidth: width, naturalHeight: height } = picture;
    outline.setAttribute("viewBox", `0 0 ${width} ${height}`);
    shapes.setAttribute("transform", `scale(${width} ${height})`);
    shapes.removeAttribute("visibility");
  }
  picture.addEventListener("load", fit);
  if (picture.naturalWidth) fit();
  return outline;
}

export const withOutline = (picture, box) => [picture, outlineOn(picture, box)];
