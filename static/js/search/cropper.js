/** Choosing a region of an example, by dragging or with four sliders. */

import { field, h } from "../core/dom.js";
import { ask } from "../parts/dialogs.js";
import { cropped, fileOf, pictureOf } from "./query.js";

const SMALLEST = 0.04;
const OPPOSITE = { left: "right", right: "left", top: "bottom", bottom: "top" };

/** Resolves with the new example, or with false if the user gives up. */
export async function askForCrop(example) {
  let region = { left: 0.2, right: 0.8, top: 0.2, bottom: 0.8 };
  const ownFile = fileOf(example) && URL.createObjectURL(fileOf(example));
  const picture = h("img", { src: ownFile ?? pictureOf(example, "preview"), alt: "The picture to crop" });
  // Browsers cannot show every format that the server reads.
  picture.addEventListener("error", () => (picture.src = pictureOf(example)), { once: true });
  const box = h("div", { class: "region" });
  const area = h("div", { class: "crop-area" }, picture, box);

  const sliders = Object.keys(region).map((edge) => {
    const oninput = ({ target }) => {
      const [limit, gap] = edge === "left" || edge === "top" ? [Math.min, -SMALLEST] : [Math.max, SMALLEST];
      draw({ ...region, [edge]: limit(target.value / 100, region[OPPOSITE[edge]] + gap) });
    };
    return h("input", { type: "range", name: edge, min: 0, max: 100, oninput });
  });
  function draw(next) {
    region = next;
    box.style.inset = [region.top, 1 - region.right, 1 - region.bottom, region.left].map((s) => `${s * 100}%`).join(" ");
    for (const slider of sliders) slider.value = region[slider.name] * 100;
  }

  let start;
  const pointOf = (event) => {
    const frame = area.getBoundingClientRect();
    const shares = [(event.clientX - frame.left) / frame.width, (event.clientY - frame.top) / frame.height];
    return shares.map((share) => Math.max(0, Math.min(1, share)));
  };
  area.addEventListener("pointerdown", (event) => {
    area.setPointerCapture(event.pointerId);
    start = pointOf(event);
  });
  area.addEventListener("pointermove", (event) => {
    if (!area.hasPointerCapture(event.pointerId)) return;
    const [[left, right], [top, bottom]] = pointOf(event).map((now, axis) => [now, start[axis]].sort((a, b) => a - b));
    if (right - left >= SMALLEST && bottom - top >= SMALLEST) draw({ left, right, top, bottom });
  });
  draw(region);

  const result = await ask({
    title: "Search with a part of the picture",
    kind: "cropper",
    content: [
      h("p", { class: "quiet" }, "Drag across the part that matters."),
      area,
      h("div", { class: "sliders" }, sliders.map((slider) => field(`${slider.name} edge`, slider))),
    ],
    confirm: "Search with this part",
    act: () => cropped(example, region),
  });
  if (ownFile) URL.revokeObjectURL(ownFile);
  return result;
}
