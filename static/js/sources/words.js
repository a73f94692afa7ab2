/** Shots, pages and their files in words. An image without a `source` is a plain picture, and its own file. */

import { counted, inList } from "../core/words.js";

export const KINDS = ["picture", "video", "document"];

/** A search's hit has no `kind`. */
export const kindOf = ({ kind, source }) => kind ?? (source ? ("page" in source ? "document" : "video") : "picture");

export const isPicture = (image) => kindOf(image) === "picture";

/** The id of the file's first image. */
export const fileIdOf = ({ id, source }) => source?.id ?? id;

/** One image of each file. */
export const onePerFile = (images) => [...Map.groupBy(images, fileIdOf).values()].map(([first]) => first);

/** Such as `0:07` or `1:02:03`. */
export function clock(seconds) {
  const [hours, minutes, rest] = [seconds / 3600, (seconds / 60) % 60, seconds % 60].map(Math.floor);
  const padded = (number) => String(number).padStart(2, "0");
  return `${hours ? `${hours}:${padded(minutes)}` : minutes}:${padded(rest)}`;
}

/** A video's length, which is never `0:00`. */
export const lengthOf = (source) => clock(Math.max(1, source.duration));

/** Such as `0:07`, `Page 3`, or `On page 3` for a picture there. */
export const placeIn = (source) => ("page" in source ? `${source.box ? "On page" : "Page"} ${source.page}` : clock(source.start));

/** The file's name, with what tells a shot or page from the others. */
export const nameOf = ({ name, source }) => (source ? `${name}, ${placeIn(source).toLowerCase()}` : name);

/** Such as `12 shots` or `4 pages`. */
export const extentOf = (source) => ("page" in source ? counted(source.pages, "page") : counted(source.images, "shot"));

/** Such as `2 pictures and 1 video`, of counts by noun. */
export const countsInWords = (counts) => inList(Object.entries(counts).flatMap(([noun, count]) => (count > 0 ? counted(count, noun) : []))) || counted(0, "picture");

const countsBy = (images, nouns, nounOf) => Object.fromEntries(nouns.map((noun) => [noun, images.filter((image) => nounOf(image) === noun).length]));

/** All images of a file, such as `12 shots` or `4 pages and 9 pictures`. */
export const contentOf = (source) => ("page" in source ? countsInWords({ page: source.pages, picture: source.images - source.pages }) : extentOf(source));

/** The files that the images belong to, such as `2 pictures and 1 video`. */
export const filesInWords = (images) => countsInWords(countsBy(onePerFile(images), KINDS, kindOf));

/** The same for a `total` of files, of which the `items` are the first. */
export const totalInWords = (items, total) => (items.length === total ? filesInWords(items) : counted(total, items.every(isPicture) ? "picture" : "file"));

const partNoun = ({ source }) => (!source || source.box ? "picture" : "page" in source ? "page" : "shot");

/** The images themselves, such as `2 pictures and 3 shots`. */
export const imagesInWords = (images) => countsInWords(countsBy(images, ["picture", "shot", "page"], partNoun));
