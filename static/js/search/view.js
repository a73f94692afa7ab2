/** The views that search: by example, by words, by both or by a colour, and to teach the lens. */

import { collectSearch } from "../collections/upkeep.js";
import { reported } from "../core/actions.js";
import { get, imageUrl, lensPath } from "../core/api.js";
import { emptyState, field, h, icon, iconButton, select, show, titles } from "../core/dom.js";
import { keyHint, shortcuts } from "../core/keys.js";
import { change, go, libraryLink, link } from "../core/router.js";
import { currentLens } from "../lens/current.js";
import { offerWords } from "../lens/networks.js";
import { filterControls, filterIn } from "../parts/filters.js";
import { onceDescribed } from "../parts/progress.js";
import { colourPicker, digitsIn, HEX_ADVICE, inFull, readsAsWords } from "./colour.js";
import { askForCrop, modifierForm } from "./forms.js";
import { marking } from "./marking.js";
import { inAddress, mixControls, mixIn, startBy } from "./mix.js";
import { originalSection } from "./original.js";
import { flush } from "./outbox.js";
import { addressOf, exampleOf, examplesIn, modifiersIn, phraseOf, pictureOf, queryInWords, searchByColour, searchByWords, storedQuery, usesWords, wordsOf } from "./query.js";
import { Session, TeachSession } from "./session.js";

const CUTOFFS = [90, 80, 70, 60, 50, 40, 30, 20, 10];
const MOST_REMEMBERED = 300;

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

/** For what was typed and may have been meant the other way. */
const otherReading = (label, onclick) => h("p", { class: "other-reading" }, h("button", { class: "plain", onclick }, label));

async function colourView(root, parameters, signal) {
  const digits = digitsIn(parameters.get("colour"));
  if (!digits) throw new Error(`“${parameters.get("colour")}” is no colour. ${HEX_ADVICE}`);
  const colour = inFull(digits);
  async function start() {
    const session = new Session(currentLens().name, [await onceDescribed(root, () => storedQuery({ colour }), signal)], {}, filterIn(parameters), signal, { cutoff: cutoffIn(parameters), colour });
    await session.start();
    return session;
  }
  const [filters, session] = await Promise.all([filterControls(parameters, signal), start()]);
  const swatch = colourPicker((picked) => change({ colour: picked, refined: null }), { id: "swatch", class: "swatch", value: colour, "aria-label": "Change the colour" });
  await marking(root, session, {
    query: swatch,
    toolbar: [titles(`Pictures in ${colour}`), filters, cutoffControl(session.cutoff), collectSearch(session)],
    above: readsAsWords(digits) && otherReading(`Search for the word “${digits}” instead`, () => searchByWords(digits)),
  });
}

export async function searchView(root, parameters, signal) {
  if (parameters.get("colour")) return colourView(root, parameters, signal);
  const examples = examplesIn(parameters);
  if (!examples.length) return go("library", {}, { replace: true });
  // The history knows a colour only as a stored query.
  const { colour } = examples.length === 1 && typeof examples[0] === "string" ? await get(`/queries/${encodeURIComponent(examples[0])}`) : {};
  if (colour) return signal.aborted || change({ query: null, colour: colour.slice(1) }, { replace: true });
  const [text, modifiers] = [wordsOf(examples), modifiersIn(parameters)];
  const words = usesWords(examples, modifiers) && queryInWords(text, modifiers);
  if (words && !currentLens().searches_words) return offerWords(root, words, signal);
  // The first search by words waits some seconds for the server to load its model.
  if (words) show(root, h("p", { class: "quiet waiting", role: "status" }, `Searching for ${words}…`));
  // Words have no colour or shape to compare with.
  const mix = words ? { weights: {} } : mixIn(parameters);
  const session = new Session(currentLens().name, examples, modifiers, filterIn(parameters), signal, { cutoff: cutoffIn(parameters) });
  const [filters] = await Promise.all([filterControls(parameters, signal), onceDescribed(root, () => startBy(mix.weights, session), signal)]);
  const add = reported(async () => {
    const example = await exampleOf();
    if (example) await session.carryOnWith([...examples, example]);
  });
  const digits = text && digitsIn(text);
  const another = !text && h("button", { onclick: add }, icon("plus"), h("span", {}, h("span", { class: "wide" }, "Add an "), "example"));
  await marking(root, session, {
    query: [text ? h("p", { class: "words" }, h("q", {}, text)) : exampleTiles(session), currentLens().searches_words && modifierForm(session)],
    toolbar: [titles(text ? "Pictures that fit the words" : ["Similar pictures", phraseOf(modifiers)].filter(Boolean).join(", ")), filters, cutoffControl(session.cutoff), another, collectSearch(session)],
    above: [originalSection(examples, signal), !words && mixControls(session, mix), digits && otherReading(`Search for the colour ${inFull(digits)} instead`, () => searchByColour(digits))],
    compared: addressOf(examples, { ...modifiers, ...session.filter, ...inAddress(mix.weights) }),
  });
}

async function goToSuggestion(root, lens, seen) {
  await flush();
  const [image] = (await get(`${lensPath(lens)}/suggestions`, { k: 1, exclude: seen })).items;
  if (!root.isConnected) return;
  if (image) return go("teach", { image: image.id, lens, seen: seen.join(".") }, { replace: true });
  const state = seen.length
    ? emptyState("You have seen them all", "Every picture has had its turn.", h("a", { class: "button", href: link("teach") }, "Start over"))
    : emptyState("Nothing to teach with", "Add some pictures first.", libraryLink());
  show(root, h("h1", {}, "Teach"), state);
}

/** Walks through the pictures that the lens expects to learn most from. The address lists those that had their turn. */
export async function teachView(root, parameters, signal) {
  const lens = currentLens().name;
  const seen = parameters.get("seen")?.match(/\d+/g) ?? [];
  if (!parameters.has("image")) return goToSuggestion(root, lens, seen);
  const image = Number(parameters.get("image"));
  const session = new TeachSession(lens, [image], {}, {}, signal);
  await onceDescribed(root, () => session.start(), signal);
  const next = () => go("teach", { lens, seen: [...seen, image].slice(-MOST_REMEMBERED).join(".") });
  const task = h("p", { class: "quiet" }, "Which of these belong with the picture? Mark the wrong ones too.");
  await marking(root, session, {
    query: h("ul", { class: "examples" }, h("li", {}, h("img", { src: imageUrl(image), alt: "Picture of the query" }))),
    next: h("button", { class: "primary", onclick: next }, "Next picture", keyHint("P")),
    toolbar: titles("Teach", task),
    compared: { image },
  });
  shortcuts({ p: next }, signal);
}
