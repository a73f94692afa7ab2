/** The ways in which pictures can be alike, and how numbers for them are shown and asked for. */

import { h } from "../core/dom.js";
import { inList, percent } from "../core/words.js";

export const ASPECTS = ["colour", "pattern", "shape", "subject"];

/** The aspects that an object of numbers names, in the page's order. */
export const namesIn = (numbers) => ASPECTS.filter((name) => name in (numbers ?? {}));

export const byName = (names, numberOf) => Object.fromEntries(names.map((name) => [name, numberOf(name)]));

/** The aspects whose number is above 0, the largest first. */
export const largestFirst = (numbers) => namesIn(numbers).filter((name) => numbers[name] > 0).sort((a, b) => numbers[b] - numbers[a]);

/** Scales weights so that they add up to 1. */
export function sharesOf(weights) {
  const total = Object.values(weights).reduce((sum, weight) => sum + weight, 0);
  return byName(namesIn(weights), (name) => weights[name] / (total || 1));
}

/** Such as `colour (60%) and shape (40%)`, or `colour` alone. */
export function mixInWords(weights) {
  const shares = sharesOf(weights);
  const names = largestFirst(shares).filter((name) => percent(shares[name]) !== "0%");
  return names.length === 1 ? names[0] : inList(names.map((name) => `${name} (${percent(shares[name])})`));
}

/** A bar for each aspect's number, from 0 to 1. */
export function aspectBars(numbers, label) {
  function row(name) {
    const bar = h("span", { class: "bar" });
    bar.style.setProperty("--filled", percent(numbers[name]));
    return h("li", {}, h("span", { class: "name" }, name), bar, h("span", {}, percent(numbers[name])));
  }
  return h("ul", { class: "aspect-bars", "aria-label": label }, namesIn(numbers).map(row));
}

/** A slider for each aspect of `weights`, for a form that `weightsIn` then reads. */
export function aspectSliders(weights) {
  const [names, given] = [namesIn(weights), sharesOf(weights)];
  const sliders = byName(names, (name) => h("input", { type: "range", name, min: 0, max: 100, value: Math.round(100 * given[name]), oninput: draw }));
  const amounts = byName(names, () => h("span", { "aria-hidden": true }));
  function draw() {
    const shares = sharesOf(byName(names, (name) => Number(sliders[name].value)));
    for (const name of names) amounts[name].textContent = sliders[name].ariaValueText = percent(shares[name]);
  }
  draw();
  return h("div", { class: "aspect-bars" }, names.map((name) => h("label", {}, h("span", { class: "name" }, name), sliders[name], amounts[name])));
}

export function weightsIn(form) {
  const names = ASPECTS.filter((name) => Number(form.get(name)) > 0);
  if (!names.length) throw new Error("Give at least one of them some weight.");
  return byName(names, (name) => Number(form.get(name)));
}

/** For a tile: the aspect in which a hit is closest. With fewer than two, there is nothing to tell apart. */
export function closestAspect({ aspects }) {
  const [closest] = largestFirst(aspects);
  if (!closest || namesIn(aspects).length < 2) return null;
  const title = `Close in ${namesIn(aspects).map((name) => `${name} ${percent(aspects[name])}`).join(", ")}`;
  return h("span", { class: "badge closest", title }, h("span", { class: "unseen" }, ", most of all in "), closest);
}

/** For the viewer: how close a hit is in each aspect. */
export const closenessByAspect = ({ aspects }) =>
  namesIn(aspects).length > 0 && h("div", { class: "closeness-by-aspect" }, h("p", { class: "quiet" }, "How close it is to the query"), aspectBars(aspects, "Closeness in each aspect"));
