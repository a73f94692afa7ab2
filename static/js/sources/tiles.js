/** What a tile shows of its video or document, and the way to the file's other images: `source=ID` in the address. */

import { get } from "../core/api.js";
import { h, icon } from "../core/dom.js";
import { change, go, link } from "../core/router.js";
import { counted } from "../core/words.js";
import { contentOf, extentOf, lengthOf, placeIn } from "./words.js";

const placeOf = (source) => [!("page" in source) && icon("play"), placeIn(source)];

/** The time or page, to lie on a picture. */
export const placeBadge = (image) => image?.source && h("span", { class: "badge place" }, placeOf(image.source));

/** The same for a tile that stands for its whole file. At the file's start, its format or length says more. */
export function fileBadge(image) {
  const { source } = image;
  if (source?.page === 1 && !source.box) return h("span", { class: "badge place" }, image.format);
  return source?.start === 0 ? h("span", { class: "badge place" }, icon("play"), lengthOf(source)) : placeBadge(image);
}

/**
 * A link to the images of the file in `view`, or null if it has only one. `parameters()` gives the rest of the address.
 * `onOpen` is called before the view is left.
 */
function openingLink({ source }, { view, parameters, onOpen }) {
  if (source.images < 2) return null;
  const address = () => ({ ...parameters(), source: source.id });
  const extent = source.pages === 1 ? counted(source.images - 1, "picture") : extentOf(source);
  function onclick(event) {
    onOpen?.();
    // Marks change the address after the link is made.
    event.currentTarget.href = link(view, address());
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    go(view, address(), { state: { isOpened: true } });
  }
  const label = [h("span", { class: "unseen" }, "Open the "), extent, h("span", { class: "unseen" }, ` of ${source.name}`), icon("next")];
  return h("a", { class: "opens", href: link(view, address()), title: `Open ${source.name}`, onclick }, h("span", { class: "extent" }, label));
}

/** The link from a tile of the library to all images of its file, whatever the filter. */
export const fileLink = (image) => image.source && openingLink(image, { view: "library", parameters: () => ({}) });

/** The row under a picture with its time or page, where `onGo` plays or shows the file. With an `opening`, it leads to the file's other images. */
export function sourceRow(image, onGo, opening) {
  const { source } = image;
  if (!source) return null;
  const label = "page" in source ? `Show ${source.name}, ${placeIn(source).toLowerCase()}` : `Play ${source.name} from ${placeIn(source)}`;
  return h("div", { class: "source-row" }, h("button", { class: "place", "aria-label": label, title: label, onclick: onGo }, placeOf(source)), opening && openingLink(image, opening));
}

/** The line above the images of one file, with the way `back` to all files. */
export async function openedFileLine(id, back) {
  const [image] = (await get("/images", { source: id, limit: 1 })).items;
  const words = image ? ["In ", h("b", {}, image.name), `, which has ${contentOf(image.source)}.`] : "This file was deleted or has changed.";
  // Back finds the list as it was left.
  const onclick = () => (history.state?.isOpened ? history.back() : change({ source: null }));
  return h("p", { class: "note-line opened" }, h("span", {}, words), h("button", { onclick }, icon("previous"), back));
}
