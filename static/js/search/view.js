/** Searching by example, by words, or by both. */

import { collectSearch } from "../collections/create.js";
import { h, show } from "../core/dom.js";
import { shortcuts } from "../core/keys.js";
import { reported } from "../core/notices.js";
import { go, link } from "../core/router.js";
import { offerWords } from "../lens/adding_words.js";
import { currentLens } from "../lens/current.js";
import { filterControls, filterIn } from "../parts/filters.js";
import { icon, iconButton } from "../parts/icons.js";
import { askForCrop } from "./cropper.js";
import { cutoffControl, cutoffIn } from "./cutoff.js";
import { keyHint, layOut, marking } from "./marking.js";
import { modifierForm, phraseOf, queryInWords } from "./modifiers.js";
import { originalSection } from "./original.js";
import { addressOf, examplesIn, modifiersIn, pickExample, pictureOf, usesWords, wordsOf } from "./query.js";
import { Session } from "./session.js";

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
  const [filters] = await Promise.all([filterControls(parameters, signal), session.start()]);
  const address = addressOf(examples, { ...modifiers, ...session.filter });
  const { controls, extras, results, selectionBar } = await marking(root, session, signal);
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
    toolbar: [h("div", { class: "titles" }, h("h1", {}, text ? "Pictures that fit the words" : ["Similar pictures", phraseOf(modifiers)].filter(Boolean).join(", "))), filters, cutoffControl(session.cutoff), another, collectSearch(session), compare],
    results: [originalSection(examples, signal), results],
    selectionBar,
  });
  shortcuts({ b: () => go("compare", address) }, signal);
}
