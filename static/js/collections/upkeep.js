/** Starting a collection, renaming it, moving its marks, teaching its lens, and deleting it. */

import { notify, writeButton } from "../core/actions.js";
import { call, get, post, postForm } from "../core/api.js";
import { chooseFiles, field, h, labelled, select } from "../core/dom.js";
import { go } from "../core/router.js";
import { counted } from "../core/words.js";
import { currentLens } from "../lens/current.js";
import { ask } from "../parts/dialogs.js";
import { inRequest, LONGEST_TEXT, storedQuery } from "../search/query.js";

const LONGEST_NAME = 100;

const nameField = (value = "") => field("Name", h("input", { name: "name", value: value.slice(0, LONGEST_NAME), required: true, maxlength: LONGEST_NAME, autocomplete: "off" }));

/** Pasted text can hold tabs, which no name may. */
function nameIn(form) {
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

const button = (action) => writeButton(labelled("collections", "Make a collection", "collection"), action, { title: "Make a collection" });

const explanation = (start) => h("p", { class: "quiet" }, `It starts from ${start}, asks you about some more pictures, and then fills itself.`);

/** The button for the pictures whose ids `ids()` gives. */
export const collectChosen = (ids) => button(() => askToCreate(explanation("the selected pictures"), () => ({ relevant: ids() })));

/** The button for a search, with its marks. */
export function collectSearch(session) {
  const { examples, modifiers, text } = session;
  async function start() {
    const query_id = await storedQuery({ ...inRequest(examples), ...modifiers });
    const marks = session.marksInRequest();
    return { query_id, ...marks, relevant: [...(query_id ? [] : examples), ...marks.relevant] };
  }
  return button(() => askToCreate(explanation(`this ${session.isInside ? "thing" : "search"} and its marks`), start, text));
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

const markCount = ({ facts }) => counted(facts.relevant + facts.irrelevant, "mark");

const rename = (session) =>
  ask({ title: "Rename the collection", content: nameField(session.facts.name), confirm: "Rename", act: (form) => session.change({ name: nameIn(form) }) });

async function importMarks(session) {
  const [file] = await chooseFiles({ accept: ".csv,text/csv" });
  if (!file) return;
  const { imported, skipped } = await postForm(`${session.path}/import`, { file });
  notify(`Imported ${counted(imported, "mark")}.${skipped ? ` ${counted(skipped, "picture was", "pictures were")} not found.` : ""}`);
  await session.release();
}

const teach = (session) =>
  ask({
    title: `Teach the lens “${session.facts.lens}”?`,
    content: h("p", {}, `It gets this collection’s ${markCount(session)} as feedback, which changes its searches if they get better by it. You can withdraw them under Learning.`),
    confirm: "Teach the lens",
    act: () => post(`${session.path}/teach`).then(() => notify("The lens is learning from the marks.")),
  });

/** The view leaves by itself, as it does when the collection is deleted elsewhere. */
const remove = (session) =>
  ask({
    title: `Delete “${session.facts.name}”?`,
    content: h("p", {}, `Its ${markCount(session)} will be deleted for good. The pictures stay in the library.`),
    confirm: "Delete the collection",
    dangerous: true,
    act: () => call("DELETE", session.path),
  });

export function collectionUpkeep(session) {
  const button = (label, action) => writeButton(label, () => action(session));
  const exporting = h("a", { class: "button", href: `api/v1${session.path}/export`, download: true }, "Export marks");
  const buttons = [button("Rename", rename), !session.isInside && button("Teach the lens", teach), exporting, button("Import marks", importMarks), button("Delete", remove)];
  return h("details", { class: "upkeep" }, h("summary", {}, "More"), h("div", { class: "row" }, buttons));
}
