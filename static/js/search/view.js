/** Searching by example, by words, or by both. */

import { collectSearch } from "../collections/create.js";
import { reported } from "../core/actions.js";
import { field, h, select, show, titles } from "../core/dom.js";
import { keyHint, shortcuts } from "../core/keys.js";
import { change, go, link } from "../core/router.js";
import { offerWords } from "../lens/adding_words.js";
import { currentLens } from "../lens/current.js";
import { filterControls, filterIn } from "../parts/filters.js";
import { icon, iconButton } from "../parts/icons.js";
import { onceDescribed } from "../parts/progress.js";
import { askForCrop } from "./cropper.js";
import { layOut, marking } from "./marking.js";
import { originalSection } from "./original.js";
import { addressOf, examplesIn, modifiersIn, phraseOf, pickExample, pictureOf, queryInWords, usesWords, wordsOf } from "./query.js";
import { Session } from "./session.js";
import { modifierForm } from "./word_forms.js";

const CUTOFFS = [90, 80, 70, 60, 50, 40, 30, 20, 10];

/** The least closeness that results must have, in percent. It is 0 if the address has none that makes sense. */
const cutoffIn = (parameters) => (/^(100|\d\d?)$/.test(parameters.get("closeness")) ? Number(parameters.get("closeness")) : 0);

function cutoffControl(cutoff) {
  const steps = [...new Set([...CUTOFFS, cutoff])].filter(Boolean).sort((a, b) => b - a);
  const options = [[0, "Any"], ...steps.map((step) => [step, `${step}% or more`])];
  const onchange = (event) => change({ closeness: Number(event.target.value) || null });
  return field("Closeness", select(options, cutoff, { id: "closeness", onchange }));
}

function exampleTiles(session) {
  const { examples } = session;
  const tile = (example, n) => {
    const which = examples.length > 1 ? `example ${n + 1}` : "the query";
    const crop = reported(async () => {
      const part = await askForCrop(example);
      if (part) await session.carryOnWith(examples.with(n, part));
    });
    const remove = examples.length > 1 && iconButton("close", `Remove ${which}`, () => session.carryOnWith(examples.toSpliced(n, 1)));
    const picture = h("img", { src: pictureOf(example), alt: `Picture of ${which}` });
    return h("li", {}, picture, h("div", { class: "tools" }, iconButton("crop", `Crop ${which}`, crop), remove));
  };
  return h("ul", { class: "examples" }, examples.map(tile));
}

export async function searchView(root, parameters, signal) {
  const examples = examplesIn(parameters);
  if (!examples.length) return go("library", {}, { replace: true });
  const [text, modifiers] = [wordsOf(examples), modifiersIn(parameters)];
  const words = usesWords(examples, modifiers) && queryInWords(text, modifiers);
  if (words && !currentLens().searches_words) return offerWords(root, words, signal);
  // The first search by words waits some seconds for the server to load its model.
  if (words) show(root, h("p", { class: "quiet waiting", role: "status" }, `Searching for ${words}…`));
  const session = new Session(currentLens().name, examples, modifiers, filterIn(parameters), signal, cutoffIn(parameters));
  const [filters] = await Promise.all([filterControls(parameters, signal), onceDescribed(root, () => session.start(), signal)]);
  const address = addressOf(examples, { ...modifiers, ...session.filter });
  const { controls, extras, results, selectionBar } = await marking(root, session);
  const add = reported(async () => {
    const example = await pickExample();
    if (example) await session.carryOnWith([...examples, example]);
  });
  const another = !text && h("button", { onclick: add }, icon("plus"), h("span", {}, h("span", { class: "wide" }, "Add an "), "example"));
  const compare = h("a", { class: "button", href: link("compare", address) }, "Before and after", keyHint("B"));
  layOut(root, {
    query: [text ? h("p", { class: "words" }, h("q", {}, text)) : exampleTiles(session), currentLens().searches_words && modifierForm(session)],
    controls,
    extras,
    toolbar: [titles(text ? "Pictures that fit the words" : ["Similar pictures", phraseOf(modifiers)].filter(Boolean).join(", ")), filters, cutoffControl(session.cutoff), another, collectSearch(session), compare],
    results: [originalSection(examples, signal), results],
    selectionBar,
  });
  shortcuts({ b: () => go("compare", address) }, signal);
}
