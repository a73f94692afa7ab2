/** What can be done with any set of pictures: results, a collection, a filtered list or a selection. */

import { collectChosen } from "../collections/upkeep.js";
import { actionButton, notify, oneAtATime, writeButton } from "../core/actions.js";
import { byId, get, idsOf, imagesWith, isReadOnly } from "../core/api.js";
import { h, labelled } from "../core/dom.js";
import { shortcuts } from "../core/keys.js";
import { counted } from "../core/words.js";
import { countMissing } from "../library/file_notes.js";
import { filesOf } from "../library/partners.js";
import { selection } from "../library/selection.js";
import { askToTrash } from "../library/trash.js";
import { boxesField } from "../regions/boxes.js";
import { MOST_EXAMPLES, searchLink } from "../search/query.js";
import { countOf, FOLDED, filesByKind } from "../sources/counts.js";
import { countsInWords, filesInWords, imagesInWords, isPicture, onePerFile } from "../sources/words.js";
import { askForTags } from "./tagging.js";

const MOST_IN_A_ZIP = 100_000;
const MOST_ON_A_SHEET = 1000;

/**
 * Asks the server what the set holds now. Gives the `set` as a request names it, its `total` of images without their
 * partners, and the `tiles` and `files` of a list of images, or else the `first` that passes the filter.
 */
async function lookUp({ images, filter, isFolded = false, ...naming }) {
  const files = images && (await filesOf(images));
  const present = byId(files ?? []);
  const left = images?.filter(({ id }) => present.has(id));
  const { total, items } = left ? { total: left.length } : await get("/images", { ...filter, fold_raw: true, limit: 1 });
  if (!total) throw new Error("There is no picture to do that with.");
  const closeness = left?.some((image) => "closeness" in image) ? left.map((image) => image.closeness ?? null) : null;
  return { set: { ...(left ? { ids: idsOf(left), closeness, ...boxesField(left) } : { filter }), ...naming, with_partners: true }, total, tiles: left?.map(({ id }) => present.get(id)), files, first: items?.[0], isFolded };
}

/** Where a file takes one tile, all its shots or pages are tagged. */
async function tagSet({ set: { filter }, total, tiles, files, isFolded }) {
  const kinds = tiles ? null : await filesByKind(filter);
  const hasSources = tiles ? !tiles.every(isPicture) : kinds.video > 0 || kinds.document > 0;
  const ofFilter = () => (isFolded || !hasSources ? countsInWords(kinds) : counted(total, "image"));
  const words = tiles ? (isFolded ? filesInWords : imagesInWords)(tiles) : ofFilter();
  return askForTags({ filter, files, total, words, hasSources, with_sources: isFolded });
}

/**
 * Posts a form, whose answer the browser streams to disk. `fetch` would hold it in memory, and a link has no room for
 * 10,000 ids. A refusal would replace the page, so the set must have been looked up just before.
 */
function download(kind, set) {
  const input = h("input", { type: "hidden", name: "set", value: JSON.stringify(set) });
  const form = h("form", { method: "post", action: `api/v1/images/${kind}`, hidden: true }, input);
  document.body.append(form);
  form.submit();
  form.remove();
}

/** The most files that so many tiles can stand for, given how many pairs the library has. */
async function mostFiles(tiles) {
  if (2 * tiles <= MOST_IN_A_ZIP) return 2 * tiles;
  const [files, folded] = await Promise.all([false, true].map((fold_raw) => countOf({ fold_raw })));
  return tiles + Math.min(tiles, files - folded);
}

async function downloadZip({ set, tiles, files, first }, offerFolders) {
  if (!files && (await mostFiles(await countOf({ ...set.filter, ...FOLDED }))) > MOST_IN_A_ZIP) throw new Error(`A zip holds at most ${counted(MOST_IN_A_ZIP, "file")}. Narrow the set, or use “likewise export copy”.`);
  const missing = files ? onePerFile(files.filter((image) => image.missing)).length : await countMissing(set.filter);
  const content = files ? filesInWords(tiles.filter((image) => !image.missing)) : countsInWords(set.filter.missing ? {} : await filesByKind({ ...set.filter, missing: false }));
  download("zip", set);
  const lacking = missing ? ` ${counted(missing, "file is", "files are")} missing: see MISSING.csv in it.` : "";
  const hasFolders = (files ?? [first]).some((image) => image.folder);
  const again = !set.keep_folders && hasFolders && actionButton("Again, with folders", offerFolders);
  notify(`Downloading a zip of ${content}${set.keep_folders ? " in their folders" : ""}.${lacking}`, again, 15);
}

function downloadSheet({ set, total }) {
  if (total > MOST_ON_A_SHEET) throw new Error(`A contact sheet holds at most ${counted(MOST_ON_A_SHEET, "picture")}. Narrow the set, or list it as CSV.`);
  download("html", set);
  notify(`Downloading a contact sheet of ${counted(total, "picture")}: one file to send or print.`);
}

/**
 * The buttons Tag, Download, Contact sheet and List as CSV. `describe()` gives the set as it is when one is pressed:
 * a `filter`, or `images` in order, each with any `closeness` and `box`. Its `query` or `title`, as the API takes
 * them, names the download. `isFolded` says that a shot or page stands for its file. `tag` replaces what the first button does.
 */
export function setActions(describe, { tag } = {}) {
  const withSet = (action) => async () => action(await lookUp(await describe()));
  const button = (name, label, action, short) => actionButton(labelled(name, label, short), action, { title: label });
  async function zip() {
    const described = await describe();
    await downloadZip(await lookUp(described), async () => downloadZip(await lookUp({ ...described, keep_folders: true })));
  }
  return [
    !isReadOnly() && button("tag", "Tag", tag ?? withSet(tagSet)),
    button("download", "Download", zip),
    button("library", "Contact sheet", withSet(downloadSheet), "sheet"),
    button("table", "List as CSV", withSet(({ set }) => download("csv", set)), "CSV"),
  ];
}

/** A selection of the library's images that pass `listing`: to search with, collect, tag, download or delete. `current()` is the place of the tile that keys act on, and `describe(images)` gives the set as `setActions` takes it. */
export function imageSelection({ listing = {}, current, describe, ...options }, signal) {
  const asking = (question) =>
    oneAtATime()(async () => {
      if (!isReadOnly() && chosen.images().length && (await question(chosen.images()))) chosen.clear();
    });
  const tag = asking(async (images) => tagSet({ set: {}, total: images.length, tiles: images, files: await filesOf(images), isFolded: describe(images).isFolded }));
  const remove = asking(async (images) => askToTrash(images.some((image) => image.partner) ? await filesOf(images) : images));
  const buttons = (images) => [
    images().length <= MOST_EXAMPLES && h("a", { class: "button", href: searchLink(idsOf(images())) }, labelled("search", "Search with these", "Search")),
    collectChosen(() => idsOf(images())),
    setActions(() => describe(images()), { tag }),
    writeButton(labelled("trash", "Delete"), remove),
  ];
  const chosen = selection({ ...options, remaining: (ids) => imagesWith(ids, listing), topics: "images", buttons }, signal);
  shortcuts({ t: tag, delete: remove, x: () => chosen.toggle(current()), "shift+x": () => chosen.toggle(current(), true) }, signal);
  return chosen;
}
