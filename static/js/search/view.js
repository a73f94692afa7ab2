/** The views that search: by example, by words, by both or by a colour, and to teach the lens. */

import { collectSearch } from "../collections/upkeep.js";
import { reported } from "../core/actions.js";
import { get, imageUrl, isReadOnly, lensPath } from "../core/api.js";
import { emptyState, h, iconButton, labelled, show, titles } from "../core/dom.js";
import { keyHint, shortcuts } from "../core/keys.js";
import { change, go, libraryLink, link } from "../core/router.js";
import { currentLens } from "../lens/current.js";
import { offerWords } from "../lens/networks.js";
import { filterControls, filterIn } from "../parts/filters.js";
import { onceDescribed } from "../parts/progress.js";
import { insideLink } from "../regions/address.js";
import { askForCrop } from "../regions/cropper.js";
import { thingView } from "../regions/view.js";
import { placeBadge } from "../sources/tiles.js";
import { colourPicker, digitsIn, HEX_ADVICE, inFull, readsAsWords } from "./colour.js";
import { modifierForm } from "./forms.js";
import { marking } from "./marking.js";
import { mixControls, mixIn, startBy } from "./mix.js";
import { orderControls, orderIn } from "./order.js";
import { originalSection } from "./original.js";
import { flush } from "./outbox.js";
import { checkedExamplesIn, exampleOf, imagesAmong, modifiersIn, phraseOf, pictureOf, queryInWords, searchByColour, searchByWords, storedQuery, usesWords, wordsOf } from "./query.js";
import { Session, TeachSession } from "./session.js";

const MOST_REMEMBERED = 300;

/** `images` has the library's images among the examples. */
function exampleTiles(session, images) {
  const { examples } = session;
  const tile = (example, n) => {
    const which = examples.length > 1 ? `example ${n + 1}` : "the query";
    const crop = reported(async () => {
      const { part, inside } = await askForCrop(example);
      if (part) await session.carryOnWith(examples.with(n, part));
      if (inside) location.assign(insideLink(example, inside, session.filter));
    });
    const remove = examples.length > 1 && iconButton("close", `Remove ${which}`, () => session.carryOnWith(examples.toSpliced(n, 1)));
    const picture = h("img", { src: pictureOf(example), alt: `Picture of ${which}` });
    return h("li", {}, picture, placeBadge(images.get(example)), h("div", { class: "tools" }, iconButton("crop", `Crop ${which}`, crop), remove));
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
    const session = new Session(currentLens().name, [await onceDescribed(root, () => storedQuery({ colour }), signal)], {}, filterIn(parameters), signal, { ...orderIn(parameters), colour });
    await session.start();
    return session;
  }
  const [filters, session] = await Promise.all([filterControls(parameters, signal), start()]);
  const swatch = colourPicker((picked) => change({ colour: picked, refined: null }), { id: "swatch", class: "swatch", value: colour, "aria-label": "Change the colour" });
  await marking(root, session, {
    query: swatch,
    toolbar: [titles(`Pictures in ${colour}`), filters, orderControls(session), collectSearch(session)],
    above: readsAsWords(digits) && otherReading(`Search for the word “${digits}” instead`, () => searchByWords(digits)),
  });
}

export async function searchView(root, parameters, signal) {
  if (parameters.get("colour")) return colourView(root, parameters, signal);
  if (parameters.get("thing") || parameters.get("inside")) return thingView(root, parameters, signal);
  const examples = checkedExamplesIn(parameters);
  if (!examples.length) return go("library", {}, { replace: true });
  // The history knows a colour only as a stored query.
  const { colour, examples: parts } = examples.length === 1 && typeof examples[0] === "string" ? await get(`/queries/${encodeURIComponent(examples[0])}`) : {};
  if (colour) return signal.aborted || change({ query: null, colour: colour.slice(1) }, { replace: true });
  if (parts?.[0]?.box) return signal.aborted || change({ query: null, thing: examples[0] }, { replace: true });
  const [text, modifiers] = [wordsOf(examples), modifiersIn(parameters)];
  const words = usesWords(examples, modifiers) && queryInWords(text, modifiers);
  if (words && !currentLens().searches_words) return offerWords(root, words, signal);
  // The first search by words waits some seconds for the server to load its model.
  if (words) show(root, h("p", { class: "quiet waiting", role: "status" }, `Searching for ${words}…`));
  // Words have no colour or shape to compare with.
  const mix = words ? { weights: {} } : mixIn(parameters);
  const session = new Session(currentLens().name, examples, modifiers, filterIn(parameters), signal, orderIn(parameters));
  const [filters, images] = await Promise.all([filterControls(parameters, signal), imagesAmong(examples), onceDescribed(root, () => startBy(mix.weights, session), signal)]);
  const add = reported(async () => {
    const example = await exampleOf();
    if (example) await session.carryOnWith([...examples, example]);
  });
  const digits = text && digitsIn(text);
  const another = !text && h("button", { onclick: add }, labelled("plus", "Add an example", "example"));
  const inside = !words && examples.length === 1 && h("a", { class: "button", href: insideLink(examples[0], "subject", session.filter), title: "Find this picture’s subject inside other pictures" }, labelled("thing", "Find inside pictures", "inside"));
  await marking(root, session, {
    query: [text ? h("p", { class: "words" }, h("q", {}, text)) : exampleTiles(session, images), currentLens().searches_words && modifierForm(session)],
    toolbar: [titles(text ? "Pictures that fit the words" : ["Similar pictures", phraseOf(modifiers)].filter(Boolean).join(", ")), filters, orderControls(session), another, inside, collectSearch(session)],
    above: [originalSection(examples, signal), !words && mixControls(session, mix), digits && otherReading(`Search for the colour ${inFull(digits)} instead`, () => searchByColour(digits))],
    isComparable: true,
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
  if (isReadOnly()) return show(root, h("h1", {}, "Teach"), emptyState("This sign-in cannot teach", "It can search, and its marks refine one search at a time.", libraryLink()));
  const lens = currentLens().name;
  const seen = parameters.get("seen")?.match(/\d+/g) ?? [];
  if (!parameters.has("image")) return goToSuggestion(root, lens, seen);
  const [image] = checkedExamplesIn(parameters);
  const session = new TeachSession(lens, [image], {}, {}, signal);
  const [images] = await Promise.all([imagesAmong([image]), onceDescribed(root, () => session.start(), signal)]);
  const next = () => go("teach", { lens, seen: [...seen, image].slice(-MOST_REMEMBERED).join(".") });
  const task = h("p", { class: "quiet" }, "Which of these belong with the picture? Mark the wrong ones too.");
  await marking(root, session, {
    query: h("ul", { class: "examples" }, h("li", {}, h("img", { src: imageUrl(image), alt: "Picture of the query" }), placeBadge(images.get(image)))),
    next: h("button", { class: "primary", onclick: next }, "Next picture", keyHint("P")),
    toolbar: titles("Teach", task),
    isComparable: true,
  });
  shortcuts({ p: next }, signal);
}
