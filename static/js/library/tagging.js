/** The question that adds and removes tags. */

import { post } from "../core/api.js";
import { field, h } from "../core/dom.js";
import { notify } from "../core/notices.js";
import { counted } from "../core/words.js";
import { ask } from "../parts/dialogs.js";
import { idsOf, tagImages } from "./bulk.js";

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
async function askAndSave(total, removing, removed, save) {
  const done = await ask({
    title: `Tag ${counted(total, "picture")}`,
    content: [tagsField("add"), removing],
    confirm: "Save tags",
    working: "Saving…",
    async act(form) {
      const [add, remove] = [typed(form.get("add")), removed(form)];
      check(add, remove);
      await save(add, remove);
    },
  });
  if (done) notify("The tags are saved.");
  return done;
}

/** Resolves with whether the tags were saved. */
export function askForTags(images) {
  const present = [...new Set(images.flatMap((image) => image.tags))].sort();
  const removable = (tag) => h("label", { class: "choice" }, h("input", { type: "checkbox", name: "remove", value: tag }), tag);
  const removing = present.length > 0 && h("fieldset", {}, h("legend", {}, "Tags to remove"), present.map(removable));
  return askAndSave(images.length, removing, (form) => form.getAll("remove"), async (add, remove) => {
    const tagged = await tagImages(idsOf(images), add, remove);
    if (!tagged.length) throw new Error("What you selected was deleted elsewhere, so no tag was saved.");
  });
}

/** The same for the `total` pictures that pass a filter. They are not loaded, so the tags to remove are typed too. */
export const askForTagsByFilter = (filter, total) =>
  askAndSave(total, tagsField("remove"), (form) => typed(form.get("remove")), (add, remove) => post("/images/tag", { filter, add, remove }));
