/** The viewer's way through one file: to the previous and the next shot or page, to a page by number, to a frame nearby. */

import { reported } from "../core/actions.js";
import { h, iconButton, update } from "../core/dom.js";
import { partsOf, positionOf } from "./parts.js";
import { clock, nameOf } from "./words.js";

const FRAMES = 5;

/** `turnTo(image)` shows another image of the file. `playingAt()` gives the time of a video that is in view. */
export function fileStepper({ turnTo, playingAt }) {
  let image;
  let file;

  /** Keeps the parts of the latest file. */
  function parts(source) {
    if (file?.id !== source.id) {
      file = { id: source.id, parts: partsOf(source) };
      file.parts.catch(() => (file = null));
    }
    return file.parts;
  }

  const turn = reported(async (choose) => {
    const from = image;
    const chosen = await choose(await parts(from.source));
    if (chosen && from === image) turnTo(chosen);
  });
  const step = (by) => element.hidden || turn((all) => all.beside(playingAt() ?? positionOf(image), by));

  function goToPage() {
    const wanted = Math.min(Math.round(number.valueAsNumber), image.source.pages);
    if (Number.isNaN(wanted)) number.value = image.source.page;
    else turn((all) => all.find(wanted));
  }

  const button = (name, by, key) => iconButton(name, "", () => step(by), { "aria-keyshortcuts": key, "data-repeats": true });
  const [previous, next] = [button("previous", -1, "PageUp"), button("next", 1, "PageDown")];
  const number = h("input", { type: "number", min: 1, inputmode: "numeric", "aria-label": "Page", onchange: goToPage });
  const [words, frames] = [h("p", { class: "whole" }), h("div", { class: "frames", role: "group", "aria-label": "Shots nearby", tabindex: -1 })];
  const element = h("div", { class: "stepper", hidden: true }, previous, h("div", { class: "row centre" }, words), next, frames);

  function drawEnds(place, count, noun) {
    for (const [control, word, isEnd] of [[previous, "Previous", place === 1], [next, "Next", place === count]]) {
      control.title = control.ariaLabel = `${word} ${noun}`;
      control.ariaDisabled = isEnd;
    }
  }

  function drawPage({ source: { page, pages } }) {
    Object.assign(number, { max: pages, value: page });
    update(words, "Page ", number, ` of ${pages}`);
    drawEnds(page, pages, "page");
  }

  async function drawShot(shot) {
    const all = await parts(shot.source);
    const index = await all.indexOf(shot.source.start);
    const first = Math.max(0, Math.min(index - (FRAMES >> 1), all.total - FRAMES));
    const nearby = await Promise.all(Array.from({ length: FRAMES }, (_, n) => all.at(first + n)));
    if (shot !== image) return;
    const frame = (one) =>
      h("button", { id: `frame-${one.id}`, "aria-label": nameOf(one), "aria-current": one.id === shot.id ? "true" : null, onclick: () => turnTo(one) }, h("img", { src: one.thumbnail, alt: "" }), clock(one.source.start));
    update(words, `Shot ${index + 1} of ${all.total}`);
    update(frames, nearby.filter(Boolean).map(frame));
    drawEnds(index + 1, all.total, "shot");
  }

  return {
    element,
    step,
    /** Resolves with the page that a picture is on. */
    pageOf: async ({ source }) => (await parts(source)).find(source.page),
    /** Takes the image in view, or nothing while there is none. */
    async show(shown) {
      const { source } = shown ?? {};
      const isSameFile = source && source.id === image?.source?.id;
      image = shown;
      // The keys work only while the focus is in the viewer.
      if (!isSameFile && element.contains(document.activeElement)) element.closest("[tabindex]").focus();
      element.hidden = !((source?.pages ?? source?.images) > 1);
      if (element.hidden) return;
      frames.hidden = "page" in source;
      if (frames.hidden) return drawPage(shown);
      if (!isSameFile) {
        for (const part of [words, frames]) update(part);
        drawEnds(0, source.images, "shot");
      }
      await drawShot(shown);
    },
  };
}
