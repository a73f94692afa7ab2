/** Making a lens, moving its marks in and out, and starting over. */

import { actionButton } from "../core/actions.js";
import { call, isReadOnly, lensPath, post, postForm } from "../core/api.js";
import { chooseFiles, field, h, iconButton, show } from "../core/dom.js";
import { go } from "../core/router.js";
import { counted, inList } from "../core/words.js";
import { largestFirst, mixInWords } from "../parts/aspects.js";
import { ask } from "../parts/dialogs.js";
import { currentLens, knownLenses, refreshLenses } from "./current.js";

const STARTS = [
  ["Everything: it finds out what matters", {}],
  ["Colour only", { descriptors: ["palette", "ccv", "histogram"] }],
  ["Shape and texture only", { descriptors: ["outline", "haralick", "hog"] }],
  [
    "What it shows, and words",
    { descriptors: ["dinov2", "siglip", "dinov2-subject", "dinov2-colour", "dinov2-pattern", "dinov2-shape", "ccv", "histogram"] },
    "Downloads two models of about 900 MB together, once, and reads every picture again.",
  ],
  ["Words in many languages", { descriptors: ["siglip2", "ccv", "histogram"] }, "Downloads a model of 1.5 GB, once, and reads every picture again."],
];

/** Asks for a name that no lens has, makes the lens that `settingsIn(form)` describes, and gives `then` its name. */
async function askForLens({ title, about, name, choices, settingsIn }, then) {
  const created = await ask({
    title,
    content: [h("p", {}, about), field("Name", h("input", { name: "name", value: name, required: true, maxlength: 64, autocomplete: "off", onfocus: ({ target }) => target.select() })), choices],
    confirm: "Create",
    working: "Creating the lens…",
    async act(form) {
      const chosen = form.get("name").trim().normalize();
      if (!/^[^./][^/]*$/.test(chosen)) throw new Error("A name cannot be empty, begin with a dot or contain a slash.");
      await refreshLenses();
      if (knownLenses().some((lens) => lens.name === chosen)) throw new Error("There is a lens of that name already.");
      await call("PUT", lensPath(chosen), settingsIn(form));
      return chosen;
    },
  });
  if (created) then(created);
}

/** Makes a lens like the current one that starts from these weights. */
export function keepAsLens(aspects, then) {
  const { name, descriptors } = currentLens();
  const about = `The new lens starts from ${mixInWords(aspects)}, and learns from its own marks. Those made so far stay with “${name}”.`;
  return askForLens({ title: "Keep as a lens", about, name: inList(largestFirst(aspects)), settingsIn: () => ({ descriptors, aspects }) }, then);
}

export function createLens(then) {
  const start = ([label, , note], n) => [
    h("label", { class: "choice" }, h("input", { type: "radio", name: "start", value: n, checked: !n, "aria-describedby": note && `start-${n}` }), label),
    note && h("p", { class: "quiet note", id: `start-${n}` }, note),
  ];
  const about = "A lens is one meaning of “similar”, such as same colour or same cut. Each learns from its own marks.";
  const choices = h("fieldset", {}, h("legend", {}, "What it looks at"), STARTS.map(start));
  return askForLens({ title: "New lens", about, choices, settingsIn: (form) => STARTS[form.get("start")][1] }, then);
}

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
    const things = () => (currentLens().things ? ` So will its marks on ${counted(currentLens().things, "thing")} inside pictures.` : "");
    const warning = () => `All its marks and clicks, and everything it has learned, will be gone for good.${things()} Export the marks first to keep a copy.`;
    return actionButton(`${verb} this lens`, () => ask({ title: `${verb} “${name}”?`, content: h("p", {}, warning()), confirm: verb, working, dangerous: true, act }));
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
