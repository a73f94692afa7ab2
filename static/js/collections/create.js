/** Starts a collection: from a search, from chosen pictures, or from a tag or words. */

import { writeButton } from "../core/actions.js";
import { get, post } from "../core/api.js";
import { field, h, select } from "../core/dom.js";
import { go } from "../core/router.js";
import { currentLens } from "../lens/current.js";
import { ask } from "../parts/dialogs.js";
import { labelled } from "../parts/icons.js";
import { inRequest, LONGEST_TEXT, storedQuery } from "../search/query.js";

const LONGEST_NAME = 100;

export const nameField = (value = "") => field("Name", h("input", { name: "name", value: value.slice(0, LONGEST_NAME), required: true, maxlength: LONGEST_NAME, autocomplete: "off" }));

/** Pasted text can hold tabs, which no name may. */
export function nameIn(form) {
  const name = form.get("name").replace(/\p{Cc}/gu, " ").trim();
  if (!name) throw new Error("Give the collection a name.");
  return name;
}

/** Asks for a name, and opens the new collection. `start(form)` gives the request's other fields. */
async function askToCreate(content, start, name) {
  const created = await ask({
    title: "New collection",
    content: [nameField(name), content],
    confirm: "Create",
    working: "Creating…",
    act: async (form) => post("/collections", { name: nameIn(form), lens: currentLens().name, ...(await start(form)) }),
  });
  if (created) await go("collections", { id: created.id });
}

const button = (action) => writeButton(labelled("collections", "Make a collection"), action, { class: "collect", title: "Make a collection" });

const explanation = (start) => h("p", { class: "quiet" }, `It starts from ${start}, asks you about some more pictures, and then fills itself.`);

/** The button for the pictures whose ids `ids()` gives. */
export const collectChosen = (ids) => button(() => askToCreate(explanation("the selected pictures"), () => ({ relevant: ids() })));

/** The button for a search, with its marks. */
export function collectSearch(session) {
  const { examples, modifiers, text } = session;
  async function start() {
    const query_id = await storedQuery({ ...inRequest(examples), ...modifiers });
    return { query_id, relevant: [...(query_id ? [] : examples), ...session.given(true)], irrelevant: session.given(false) };
  }
  return button(() => askToCreate(explanation("this search and its marks"), start, text));
}

export async function collectTagOrWords() {
  const tags = (await get("/tags")).items.map(({ name, count }) => [name, `${name} (${count.toLocaleString("en")})`]);
  const content = [
    tags.length > 0 && field("Start from the pictures with a tag", select([["", "No tag"], ...tags], "", { name: "tag" })),
    currentLens().searches_words && field("Or from words", h("input", { name: "text", maxlength: LONGEST_TEXT, autocomplete: "off" })),
    h("p", { class: "quiet" }, "To start from a picture, search with it and choose “Make a collection”."),
  ];
  await askToCreate(content, (form) => ({ tag: form.get("tag") || null, text: form.get("text")?.trim() || null }));
}
