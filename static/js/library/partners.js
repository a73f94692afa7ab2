/** A RAW file and its JPEG take one tile, and what is done with the tile is done with both. */

import { imagesWith } from "../core/api.js";
import { h } from "../core/dom.js";

/** The ids of the files that the images' tiles stand for. */
export const fileIds = (images) => [...new Set(images.flatMap(({ id, partner }) => (partner ? [id, partner.id] : id)))];

/** Those files as the server has them now. */
export const filesOf = (images) => imagesWith(fileIds(images));

/** The names of a tile's files. */
export const namesOf = ({ name, partner }) => (partner ? `${name} and ${partner.name}` : name);

/** Marks a tile that stands for two files. */
export function rawBadge(image) {
  if (!image.partner) return null;
  const words = `Two files: ${namesOf(image)}`;
  return h("span", { class: "badge raw", title: words, role: "img", "aria-label": words }, image.partner.format === "RAW" ? "+RAW" : `RAW+${image.partner.format}`);
}
