/** A lens's descriptors, in words. */

import { h } from "../core/dom.js";

const MEANINGS = {
  ccv: "Areas of colour",
  histogram: "Colours",
  haralick: "Texture",
  hog: "Shape",
  facet: "Roughness",
  dinov2: "What it shows",
  "dinov2-fast": "What it shows",
  siglip: "Meaning and words",
  siglip2: "Meaning and words in many languages",
};

/** Each with the name that the API and the commands use. */
export const descriptorList = (names) =>
  h("ul", { class: "row descriptors" }, names.map((name) => h("li", {}, MEANINGS[name] && `${MEANINGS[name]} `, h("span", { class: "quiet" }, name))));
