/** A RAW file and its JPEG take one tile, as do a Live Photo and its clip, and what is done with the tile is done with both. */

import { idsOf, imagesWith } from "../core/api.js";
import { h } from "../core/dom.js";

/** The ids of the files that the images' tiles stand for. */
export const fileIds = (images) => [...new Set(images.flatMap(({ id, partner }) => (partner ? [id, partner.id] : id)))];

/** Those files as the server has them now. */
export const filesOf = (images) => imagesWith(fileIds(images));

/** Whether a partner is the file that a tile shows. */
const isPhoto = ({ format, kind }) => format !== "RAW" && kind !== "video";

/** Leaves out each RAW file or clip whose photo is in the list too, and each picture whose other file is among the ids `shown` elsewhere. */
export function oneTileEach(images, shown = []) {
  const [listed, elsewhere] = [new Set(idsOf(images)), new Set(shown)];
  return images.filter(({ partner }) => !partner || !(elsewhere.has(partner.id) || (isPhoto(partner) && listed.has(partner.id))));
}

/** Marks a tile that stands for two files. */
export function partnerBadge(image) {
  if (!image.partner) return null;
  const words = `Two files: ${image.name} and ${image.partner.name}`;
  const pair = image.source || image.partner.kind === "video" ? "Live" : image.partner.format === "RAW" ? "+RAW" : `RAW+${image.partner.format}`;
  return h("span", { class: "badge raw", title: words, role: "img", "aria-label": words }, pair);
}
