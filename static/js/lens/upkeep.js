/** Moving a lens's marks in and out, and starting over. */

import { actionButton } from "../core/actions.js";
import { call, lensPath, post, postForm } from "../core/api.js";
import { chooseFiles, h, show } from "../core/dom.js";
import { go } from "../core/router.js";
import { counted } from "../core/words.js";
import { ask } from "../parts/dialogs.js";
import { iconButton } from "../parts/icons.js";
import { isReadOnly } from "../parts/sign_in.js";

const listFormat = new Intl.ListFormat("en-GB");
const list = (sentences, attributes) => h("ul", attributes, sentences.map((sentence) => h("li", {}, sentence)));

function amounts({ judgements, pairs, clicks }, outcome) {
  const kinds = [[judgements, "search", "searches"], [pairs, "pair"], [clicks, "click record"]];
  return kinds.filter(([tally]) => tally[outcome]).map(([tally, ...nouns]) => counted(tally[outcome], ...nouns));
}

/** What an import of marks took, what it skipped, and how the file's lens differs. */
function importReport(answer, fileName, close) {
  const { skipped_marks, unknown_images, differences, problems } = answer;
  const [imported, present] = [amounts(answer, "imported"), amounts(answer, "already_present")];
  const skipped = [skipped_marks && counted(skipped_marks, "mark"), ...amounts(answer, "skipped")].filter(Boolean);
  const sentences = [
    imported.length && `Imported ${listFormat.format(imported)}.`,
    present.length && `The lens had ${listFormat.format(present)} already.`,
    skipped.length && `Skipped ${listFormat.format(skipped)}.`,
    unknown_images && `The file names ${counted(unknown_images, "picture")} that could not be found in this library. Add ${unknown_images === 1 ? "it" : "them"} and import the file again to get the rest.`,
    ...differences,
  ].filter(Boolean);
  const outcome = !imported.length ? "Nothing was imported from" : skipped.length ? "Imported only a part of" : "Imported";
  return h(
    "section",
    { class: `card imported ${skipped.length || differences.length ? "partly" : ""}` },
    h("h2", {}, `${outcome} “${fileName}”`),
    sentences.length > 0 && list(sentences),
    problems.length > 0 && h("details", {}, h("summary", {}, "What could not be used"), list(problems, { tabindex: 0 })),
    iconButton("close", "Close this report", close),
  );
}

/** Gives the `buttons`, and the element in which an import tells its `outcome`. */
export function lensUpkeep(name) {
  const path = lensPath(name);
  const outcome = h("div", { role: "status" });
  const closeReport = () => {
    show(outcome);
    importMarks.focus();
  };
  const importMarks = actionButton("Import marks", async () => {
    const [file] = await chooseFiles({ accept: ".json,.csv" });
    if (!file) return;
    show(outcome, h("section", { class: "card imported" }, h("h2", {}, `Importing “${file.name}”…`), h("progress", { "aria-label": "Importing marks" })));
    const answer = await postForm(`${path}/import`, { file }).finally(() => show(outcome));
    show(outcome, importReport(answer, file.name, closeReport));
  });

  function destroyButton(verb, working, act) {
    const warning = "All its marks and clicks, and everything it has learned, will be gone for good. Export the marks first to keep a copy.";
    return actionButton(`${verb} this lens`, () => ask({ title: `${verb} “${name}”?`, content: h("p", {}, warning), confirm: verb, working, dangerous: true, act }));
  }
  const reset = destroyButton("Reset", "Resetting…", async () => {
    await post(`${path}/reset`);
    show(outcome);
  });
  const remove = destroyButton("Delete", "Deleting…", async () => {
    await call("DELETE", path);
    go("lens", { lens: null }, { replace: true });
  });
  const exportMarks = h("a", { class: "button", href: `api/v1${path}/export?format=json`, download: true }, "Export marks");
  const exportModel = actionButton("Export as ONNX", async () => {
    const reply = await fetch(`api/v1${path}/onnx`);
    if (!reply.ok) throw new Error((await reply.json()).detail);
    const href = URL.createObjectURL(await reply.blob());
    h("a", { href, download: `${name}-${reply.headers.get("Likewise-Metric-Version")}.onnx` }).click();
    URL.revokeObjectURL(href);
  });
  return { buttons: h("div", { class: "row" }, exportMarks, exportModel, !isReadOnly() && [importMarks, reset, name !== "default" && remove]), outcome };
}
