/** Tagging and downloading any set of pictures: results, a collection, a filtered list or a selection. */

import { actionButton } from "../core/actions.js";
import { get, idsOf, imagesWith, post, postForAll } from "../core/api.js";
import { field, h } from "../core/dom.js";
import { notify } from "../core/notices.js";
import { counted } from "../core/words.js";
import { countMissing } from "../library/file_notes.js";
import { ask } from "./dialogs.js";
import { labelled } from "./icons.js";
import { isReadOnly } from "./sign_in.js";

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

/** `removing` are the controls for the tags to remove, and `removed` reads them from the form. */
function askAndSave(total, removing, removed, save) {
  return ask({
    title: `Tag ${counted(total, "picture")}`,
    content: [tagsField("add"), removing],
    confirm: "Save tags",
    working: "Saving…",
    async act(form) {
      const [add, remove] = [typed(form.get("add")), removed(form)];
      check(add, remove);
      await save(add, remove);
      notify("The tags are saved.");
    },
  });
}

/** Resolves with whether the tags were saved. */
export function askForTags(images) {
  const present = [...new Set(images.flatMap((image) => image.tags))].sort();
  const removable = (tag) => h("label", { class: "choice" }, h("input", { type: "checkbox", name: "remove", value: tag }), tag);
  const removing = present.length > 0 && h("fieldset", {}, h("legend", {}, "Tags to remove"), present.map(removable));
  return askAndSave(images.length, removing, (form) => form.getAll("remove"), async (add, remove) => {
    const tagged = await postForAll("/images/tag", idsOf(images), imagesWith, { add, remove });
    if (!tagged.length) throw new Error("What you selected was deleted elsewhere, so no tag was saved.");
  });
}

/** The same for the `total` pictures that pass a filter. They are not loaded, so the tags to remove are typed too. */
const askForTagsByFilter = (filter, total) =>
  askAndSave(total, tagsField("remove"), (form) => typed(form.get("remove")), (add, remove) => post("/images/tag", { filter, add, remove }));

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
  const askToTag = ({ set, images, total }) => (images ? askForTags(images) : askForTagsByFilter(set.filter, total));
  const button = (name, label, action) => actionButton(labelled(name, label), action, { class: "set-action", title: label });
  return [
    !isReadOnly() && button("tag", "Tag", tag ?? withSet(askToTag)),
    button("download", "Download", withSet(downloadZip)),
    button("table", "List as CSV", withSet(({ set }) => download("csv", set))),
  ];
}
