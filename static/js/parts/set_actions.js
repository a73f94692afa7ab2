/** What can be done with any set of pictures: results, a collection, a filtered list or a selection. */

import { collectChosen } from "../collections/upkeep.js";
import { actionButton, notify, oneAtATime, writeButton } from "../core/actions.js";
import { get, idsOf, imagesWith, isReadOnly, post, postForAll } from "../core/api.js";
import { field, h, labelled } from "../core/dom.js";
import { shortcuts } from "../core/keys.js";
import { counted } from "../core/words.js";
import { countMissing } from "../library/file_notes.js";
import { fileIds, filesOf } from "../library/partners.js";
import { selection } from "../library/selection.js";
import { askToTrash } from "../library/trash.js";
import { MOST_EXAMPLES, searchLink } from "../search/query.js";
import { ask } from "./dialogs.js";

const MOST_IN_A_ZIP = 100_000;
const LONGEST_TAG = 100;
const MOST_TAGS = 100;

/** Throws a sentence for what the server would refuse by the name of a field. */
function check(add, remove) {
  if (!add.length && !remove.length) throw new Error("Type a tag to add, or choose one to remove.");
  if ([...add, ...remove].some((tag) => [...tag].length > LONGEST_TAG)) throw new Error(`A tag can have at most ${LONGEST_TAG} characters.`);
  if (Math.max(add.length, remove.length) > MOST_TAGS) throw new Error(`At most ${MOST_TAGS} tags can be added or removed at once.`);
}

const tagsField = (name) => field(`Tags to ${name}, separated by commas`, h("input", { name, autocomplete: "off" }));

// Pasted text can hold tabs, which no tag may.
const typed = (text) => text.replace(/\p{Cc}/gu, " ").split(",").map((tag) => tag.trim()).filter(Boolean);

/** Tags the `images`, or else the `total` pictures that pass the filter of `set`. Resolves with whether it did. */
function askForTags({ images, set, total = images.length }) {
  const present = [...new Set(images?.flatMap((image) => image.tags))].sort();
  const removable = (tag) => h("label", { class: "choice" }, h("input", { type: "checkbox", name: "remove", value: tag }), tag);
  const choices = present.length > 0 && h("fieldset", {}, h("legend", {}, "Tags to remove"), present.map(removable));
  async function act(form) {
    const [add, remove] = [typed(form.get("add")), images ? form.getAll("remove") : typed(form.get("remove"))];
    check(add, remove);
    const tagged = await (images ? postForAll("/images/tag", idsOf(images), imagesWith, { add, remove }) : post("/images/tag", { ...set, add, remove }));
    if (images && !tagged.length) throw new Error("What you selected was deleted elsewhere, so no tag was saved.");
    notify("The tags are saved.");
  }
  // The pictures of a filter are not loaded, so the tags to remove are typed too.
  const content = [tagsField("add"), images ? choices : tagsField("remove")];
  return ask({ title: `Tag ${counted(total, "picture")}`, content, confirm: "Save tags", working: "Saving…", act });
}

/** Asks the server what the set holds now. Only a set of ids has `images`. */
async function lookUp({ ids, filter }) {
  const images = ids && (await imagesWith(ids));
  const total = images ? images.length : (await get("/images", { ...filter, limit: 1 })).total;
  if (!total) throw new Error("There is no picture to do that with.");
  return { set: images ? { ids: idsOf(images) } : { filter }, images, total };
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

async function downloadZip({ set, images, total }) {
  if (total > MOST_IN_A_ZIP) throw new Error(`A zip holds at most ${counted(MOST_IN_A_ZIP, "picture")}. Narrow the set, or use “likewise export copy”.`);
  const missing = images ? images.filter((image) => image.missing).length : await countMissing(set.filter);
  download("zip", set);
  const lacking = missing ? ` ${counted(missing, "file is", "files are")} missing: see MISSING.csv in it.` : "";
  notify(`Downloading a zip of ${counted(total - missing, "picture")}.${lacking}`);
}

/**
 * The buttons Tag, Download and List as CSV. `describe()` gives the set as it is when one is pressed: `{ids}` or `{filter}`.
 * `tag` replaces what the first one does.
 */
export function setActions(describe, { tag } = {}) {
  const withSet = (action) => async () => action(await lookUp(await describe()));
  const button = (name, label, action) => actionButton(labelled(name, label), action, { class: "set-action", title: label });
  return [
    !isReadOnly() && button("tag", "Tag", tag ?? withSet(askForTags)),
    button("download", "Download", withSet(downloadZip)),
    button("table", "List as CSV", withSet(({ set }) => download("csv", set))),
  ];
}

/** A selection of the library's images that pass `listing`: to search with, collect, tag, download or delete. `current()` is the place of the tile that keys act on. */
export function imageSelection({ listing = {}, current, ...options }, signal) {
  const asking = (question) =>
    oneAtATime()(async () => {
      if (!isReadOnly() && chosen.images().length && (await question(chosen.images()))) chosen.clear();
    });
  const tag = asking(async (images) => askForTags({ images: await filesOf(images) }));
  const remove = asking(async (images) => askToTrash(images.some((image) => image.partner) ? await filesOf(images) : images));
  const buttons = (images) => [
    images().length <= MOST_EXAMPLES && h("a", { class: "button", href: searchLink(idsOf(images())) }, labelled("search", "Search with these")),
    collectChosen(() => idsOf(images())),
    setActions(() => ({ ids: fileIds(images()) }), { tag }),
    writeButton(labelled("trash", "Delete"), remove),
  ];
  const chosen = selection({ ...options, remaining: (ids) => imagesWith(ids, listing), topics: "images", buttons }, signal);
  shortcuts({ t: tag, delete: remove, x: () => chosen.toggle(current()), "shift+x": () => chosen.toggle(current(), true) }, signal);
  return chosen;
}
