/** The question that adds tags to a set of pictures and removes some, and says what that changed. */

import { notify } from "../core/actions.js";
import { get, idsOf, imagesWith, post, postForAll } from "../core/api.js";
import { field, h } from "../core/dom.js";
import { counted, inList } from "../core/words.js";
import { ask } from "./dialogs.js";
import { folded, onceEach } from "./spellings.js";

const LONGEST_TAG = 100;
const MOST_TAGS = 100;

/** Throws a sentence for what the server would refuse by the name of a field. */
function check(add, remove) {
  if (!add.length && !remove.length) throw new Error("Type a tag to add, or choose one to remove.");
  if ([...add, ...remove].some((tag) => [...tag].length > LONGEST_TAG)) throw new Error(`A tag can have at most ${LONGEST_TAG} characters.`);
  if (Math.max(add.length, remove.length) > MOST_TAGS) throw new Error(`At most ${MOST_TAGS} tags can be added or removed at once.`);
}

/** Splits a text at its commas, unless it is one of the `present` tags as a whole. */
function typed(text, present) {
  // Pasted text can hold tabs, which no tag may.
  const plain = (text ?? "").replace(/\p{Cc}/gu, " ").trim();
  return present.some(({ name }) => folded(name) === folded(plain)) ? [plain] : plain.split(",").map((tag) => tag.trim()).filter(Boolean);
}

/** The tags that the set has, each with its `count`. */
async function tagsIn({ files, filter }) {
  if (!files) return onceEach((await get("/tags", filter)).items);
  const groups = Map.groupBy(files.flatMap((image) => image.tags), folded);
  return [...groups.values()].map((tags) => ({ name: tags[0], count: tags.length })).sort((a, b) => a.name.localeCompare(b.name));
}

/** The most used of the tags as boxes to tick, and a field for any others. */
function removalControls(present) {
  const listed = new Set(present.toSorted((a, b) => b.count - a.count).slice(0, MOST_TAGS));
  const box = ({ name }) => h("label", { class: "choice" }, h("input", { type: "checkbox", name: "remove", value: name }), name);
  const others = present.filter((tag) => !listed.has(tag)).map(({ name }) => h("option", { value: name }));
  return [
    listed.size > 0 && h("fieldset", {}, h("legend", {}, "Tags to remove"), h("div", { class: "removable" }, present.filter((tag) => listed.has(tag)).map(box))),
    others.length > 0 && [field("Other tags to remove, separated by commas", h("input", { name: "others", list: "other-tags", autocomplete: "off" })), h("datalist", { id: "other-tags" }, others)],
  ];
}

/** Says what the server did. It counts images, which are more than the `total` if some are pairs, or have shots or pages. */
function outcomeOf({ images, changed, not_found }, add, { total, hasSources }) {
  const quoted = (tags) => inList(tags.map((tag) => `“${tag}”`));
  const lacking = not_found.length > 0 && `${quoted(not_found)} ${not_found.length > 1 ? "were" : "was"} on none of them.`;
  const whole = counted(images, hasSources ? "image" : images > total ? "file" : "picture");
  const sentences = changed
    ? [`Changed the tags of ${changed < images ? `${changed.toLocaleString("en")} of ` : ""}${whole}.`]
    : ["Nothing changed.", !images ? "No picture matches any more." : add.length > 0 && `${images > 1 ? "All have" : "It has"} ${quoted(add)} already.`];
  return [...sentences, images > 0 && lacking].filter(Boolean).join(" ");
}

/**
 * Tags the `files`, or else the pictures that pass the `filter`, and `with_sources` all other shots and pages of theirs.
 * `words` names them. Resolves with whether the user went on.
 */
export async function askForTags({ files, filter, words, with_sources = false, ...counts }) {
  const present = await tagsIn({ files, filter });
  async function act(form) {
    const [add, remove] = [typed(form.get("add"), present), [...form.getAll("remove"), ...typed(form.get("others"), present)]];
    check(add, remove);
    const answer = files ? (await postForAll("/images/tag", idsOf(files), imagesWith, { with_sources, add, remove })).answer : await post("/images/tag", { filter, with_partners: true, with_sources, add, remove });
    if (!answer) throw new Error("What you selected was deleted elsewhere, so no tag was saved.");
    notify(outcomeOf(answer, add, counts));
  }
  const reach = with_sources && counts.hasSources && h("p", { class: "quiet" }, "A video or a document is tagged with all its shots or pages.");
  const content = [reach, field("Tags to add, separated by commas", h("input", { name: "add", autocomplete: "off" })), removalControls(present)];
  return ask({ title: `Tag ${words}`, content, confirm: "Save tags", working: "Saving…", act });
}
