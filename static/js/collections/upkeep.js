/** What is done with a collection now and then: renaming it, moving its marks, teaching its lens, deleting it. */

import { writeButton } from "../core/actions.js";
import { call, post, postForm } from "../core/api.js";
import { chooseFiles, h } from "../core/dom.js";
import { notify } from "../core/notices.js";
import { counted } from "../core/words.js";
import { ask } from "../parts/dialogs.js";
import { nameField, nameIn } from "./create.js";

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
  const buttons = [button("Rename", rename), button("Teach the lens", teach), exporting, button("Import marks", importMarks), button("Delete", remove)];
  return h("details", { class: "upkeep" }, h("summary", {}, "More"), h("div", { class: "row" }, buttons));
}
