/** The dialogs that ask for a box: to search with a part of a picture, to look for it inside pictures, or to move a result's box. */

import { field, h, icon } from "../core/dom.js";
import { answerWith, ask } from "../parts/dialogs.js";
import { cropped, fileOf, pictureOf } from "../search/query.js";
import { place } from "./boxes.js";
import { costInWords, mayTurnOn, readIndex, turnOn } from "./index.js";
import { dragBoxes, regionLayer, regionsOf, SMALLEST_DRAWN } from "./picker.js";

const MIDDLE = { left: 0.2, right: 0.8, top: 0.2, bottom: 0.8 };
const OPPOSITE = { left: "right", right: "left", top: "bottom", bottom: "top" };

export const CLICK = matchMedia("(pointer: coarse)").matches ? "Tap" : "Click";

/** An example's picture with a box that follows dragging and sliders. With `onPick`, a click on a region sets the box and calls that. */
function boxEditor(example, alt, start, onPick) {
  let box;
  const ownFile = fileOf(example) && URL.createObjectURL(fileOf(example));
  const picture = h("img", { src: ownFile ?? pictureOf(example, "preview"), alt });
  // Browsers cannot show every format that the server reads.
  picture.addEventListener("error", () => (picture.src = pictureOf(example)), { once: true });
  if (ownFile) for (const type of ["load", "error"]) picture.addEventListener(type, () => URL.revokeObjectURL(ownFile));
  const [drawn, layer] = [h("div", { class: "region" }), regionLayer(pick)];
  const area = h("div", { class: "crop-area" }, picture, drawn, layer.element);
  const finding = h("p", { class: "finding", role: "status" });

  const sliders = Object.keys(MIDDLE).map((edge) => {
    const oninput = ({ target }) => {
      const [limit, gap] = edge === "left" || edge === "top" ? [Math.min, -SMALLEST_DRAWN] : [Math.max, SMALLEST_DRAWN];
      draw({ ...box, [edge]: Math.max(0, Math.min(1, limit(target.value / 100, box[OPPOSITE[edge]] + gap))) });
    };
    return h("input", { type: "range", name: edge, min: 0, max: 100, oninput });
  });
  function draw(next) {
    box = next;
    place(drawn, box);
    for (const slider of sliders) slider.value = box[slider.name] * 100;
  }
  function pick(region) {
    if (!region) return;
    draw(region);
    onPick(area);
  }
  dragBoxes(layer.element, { onDraw: draw, onClick: (event) => pick(layer.lightAt(event)) });
  draw(start ?? MIDDLE);
  if (onPick) {
    area.appendChild(finding).textContent = "Looking for things…";
    const offer = (boxes) => {
      layer.offer(boxes);
      if (boxes.length) finding.remove();
      else finding.textContent = "No thing stands out. Drag a box.";
    };
    regionsOf(example).then(offer, () => (finding.textContent = "Its things cannot be shown. Drag a box."));
  }
  return { parts: [area, h("div", { class: "sliders" }, sliders.map((slider) => field(`${slider.name} edge`, slider)))], box: () => box };
}

/**
 * Lets the user choose a part of an example. Resolves with `{part}`, the new example of an ordinary crop, with `{inside}`,
 * the box or "subject" to look for inside pictures, or with false. With the `box` of a thing, looking inside is the main answer.
 */
export async function askForCrop(example, box) {
  const { enabled } = await readIndex();
  const lookFor = (what) => async () => {
    if (!enabled) await turnOn();
    return { inside: what ?? editor.box() };
  };
  const editor = boxEditor(example, "The picture to crop", box, enabled && ((area) => answerWith(area, lookFor())));
  const crop = ["Search with this part", async () => ({ part: await cropped(example, editor.box()) })];
  const inside = (enabled || mayTurnOn()) && [[icon("thing"), enabled ? "Find it inside pictures" : "Turn on and find it inside pictures"], lookFor()];
  const [[confirm, act], other] = box && inside ? [inside, crop] : [crop, inside];
  const button = (label, action, kind) => h("button", { type: "button", class: kind, onclick: ({ currentTarget }) => answerWith(currentTarget, action) }, label);
  const task = enabled ? `${CLICK} a thing to find it inside other pictures, or drag across the part that matters.` : "Drag across the part that matters.";
  const more = enabled ? h("p", {}, button("Find the picture’s main subject", lookFor("subject"), "plain")) : h("p", { class: "quiet" }, costInWords());
  return ask({ title: "Search with a part of the picture", kind: "cropper", content: [h("p", { class: "quiet" }, task), editor.parts, more], others: other && button(...other), confirm, act });
}

/** Asks where in a library image the thing really is. Resolves with the box, or with false. */
export async function askWhere(image, box) {
  const { enabled } = await readIndex();
  const editor = boxEditor(image.id, image.name, box, enabled && ((area) => answerWith(area, editor.box)));
  const task = h("p", { class: "quiet" }, `${enabled ? `${CLICK} the thing, or drag` : "Drag"} a box around it. That marks the picture right.`);
  return ask({ title: "Where is it in this picture?", kind: "cropper", content: [task, editor.parts], confirm: "Mark it right here", act: editor.box });
}
