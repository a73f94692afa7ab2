/** The question that adds and removes tags. */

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
  if (add.some((tag) => [...tag].length > LONGEST_TAG)) throw new Error(`A tag can have at most ${LONGEST_TAG} characters.`);
  if (Math.max(add.length, remove.length) > MOST_TAGS) throw new Error(`At most ${MOST_TAGS} tags can be added or removed at once.`);
}

/** Resolves with whether the tags were saved. */
export async function askForTags(images) {
  const present = [...new Set(images.flatMap((image) => image.tags))].sort();
  const removable = (tag) => h("label", { class: "choice" }, h("input", { type: "checkbox", name: "remove", value: tag }), tag);
  const done = await ask({
    title: `Tag ${counted(images.length, "picture")}`,
    content: [
      field("Tags to add, separated by commas", h("input", { name: "add", autocomplete: "off" })),
      present.length > 0 && h("fieldset", {}, h("legend", {}, "Tags to remove"), present.map(removable)),
    ],
    confirm: "Save tags",
    working: "Saving…",
    async act(form) {
      // Pasted text can hold tabs, which no tag may.
      const add = form.get("add").replace(/\p{Cc}/gu, " ").split(",").map((tag) => tag.trim()).filter(Boolean);
      check(add, form.getAll("remove"));
      const tagged = await tagImages(idsOf(images), add, form.getAll("remove"));
      if (!tagged.length) throw new Error("What you selected was deleted elsewhere, so no tag was saved.");
    },
  });
  if (done) notify("The tags are saved.");
  return done;
}
