/**
 * A query is a list of examples: a number is a library image, and a string an outside picture or a crop.
 * Words are `{text}`, and always alone in their list. Beside the list, a query may have modifiers: `{but, without}`.
 */

import { during, withdraw } from "../core/actions.js";
import { byId, encoded, exampleUrl, imagesWith, imageUrl, post, postForm } from "../core/api.js";
import { chooseFiles } from "../core/dom.js";
import { go, here, link } from "../core/router.js";
import { currentLens } from "../lens/current.js";
import { offerToAdd } from "../library/uploads.js";
import { chosenIn, filterIn } from "../parts/filters.js";
import { boxAsText } from "../regions/boxes.js";
import { kindOfFile } from "../sources/formats.js";

export const MOST_EXAMPLES = 50;
export const LONGEST_TEXT = 500;

// The server keeps only a small copy of an outside picture; a crop is sharper from the file itself.
const files = new Map();

const isImage = (example) => typeof example === "number";

/** The words of a query by words, and otherwise undefined. */
export const wordsOf = (examples) => examples[0]?.text;

export function examplesIn(parameters) {
  const text = parameters.get("text");
  return text ? [{ text }] : [...parameters.getAll("image").map(Number), ...parameters.getAll("query")];
}

/** The same for a view, which throws a sentence if the address is mistyped. */
export function checkedExamplesIn(parameters) {
  const mistyped = parameters.getAll("image").find((id) => !/^\d{1,15}$/.test(id));
  if (mistyped !== undefined) throw new Error(`The address asks for the picture “${mistyped}”, but a picture’s id is a number.`);
  return examplesIn(parameters);
}

/** Those that an address or a judgement has. Only examples take a `but`. */
export function modifiersOf({ text, but, without }) {
  return Object.fromEntries(Object.entries({ but: !text && but, without }).filter(([, words]) => words));
}

export const modifiersIn = (parameters) => modifiersOf(Object.fromEntries(parameters));

/** Whether the query needs a lens that searches by words. */
export const usesWords = (examples, modifiers) => Boolean(wordsOf(examples) || modifiers.but || modifiers.without);

/** Such as `but “red”, without “stripes”`. */
export const phraseOf = ({ but, without }) => [but && `but “${but}”`, without && `without “${without}”`].filter(Boolean).join(", ");

/** Such as `“a beach”, without “people”`, or `pictures like this, but “red”`. */
export const queryInWords = (text, modifiers) => [text ? `“${text}”` : "pictures like this", phraseOf(modifiers)].filter(Boolean).join(", ");

export const addressOf = (examples, filter = {}) => ({
  image: examples.filter(isImage),
  query: examples.filter((example) => typeof example === "string"),
  text: wordsOf(examples),
  lens: currentLens().name,
  ...filter,
});

export const searchLink = (examples, filter) => link("search", addressOf(examples, filter));

/** What a search from this one keeps of its address: the filter and the aspects. */
export const carriedOver = () => ({ ...chosenIn(filterIn(here().parameters)), aspect: here().all.aspect });

/** The address of a search from this one with other examples. */
export const addressWith = (examples, extra) => ({ ...addressOf([...new Set(examples)], carriedOver()), ...extra });

export const searchWith = (examples, extra) => go("search", addressWith(examples, extra));

export const searchByWords = (text) => searchWith([{ text }], { aspect: null });

/** `digits` are a colour in hex, without its `#`. */
export const searchByColour = (digits) => searchWith([], { colour: digits, aspect: null });

/** The query as the outbox takes it. The same words and examples give the same target. */
export function markedQuery(lens, examples, { but, without }) {
  const { image, query, text } = addressOf([...new Set(examples)].sort());
  const plain = (words) => words?.toLowerCase().trim().replace(/\s+/g, " ");
  return { query: encoded({ lens, image_id: image, query_id: query, text: plain(text), but: plain(but), without: plain(without) }) };
}

export const named = (example) => (isImage(example) ? { image_id: example } : { query_id: example });

/** The fields that name the query in a request. */
export function inRequest(examples) {
  if (wordsOf(examples)) return { text: wordsOf(examples) };
  return examples.length === 1 ? named(examples[0]) : { examples: examples.map(named) };
}

export const pictureOf = (example, kind) => (isImage(example) ? imageUrl(example, kind) : exampleUrl(example));

/** Resolves with the library's images among the examples, by id. They only add to a view, so a failure gives none. */
export const imagesAmong = async (examples) => byId(await imagesWith(examples.filter(isImage)).catch(() => []));

export const fileOf = (example) => files.get(example);

/** Resolves with the id under which the server keeps a query. It keeps every query but that by one library image. */
export const storedQuery = async (fields) => (await post("/search", { k: 1, lens: currentLens().name, ...fields })).query_id;

async function uploaded(file, fields) {
  return (await postForm("/search/upload", { file, k: 1, lens: currentLens().name, ...fields })).query_id;
}

/** The file as an example. Without one it asks for a file, and resolves with nothing if no picture is chosen. */
export async function exampleOf(given) {
  const [file] = given ? [given] : await chooseFiles({});
  if (!file) return;
  withdraw(exampleOf);
  if (kindOfFile(file) !== "picture") return offerToAdd(file);
  const example = await during("Reading the picture…", uploaded(file)).catch((error) => {
    throw error.isOutage ? error : { message: `“${file.name}” cannot be searched with. ${error.message}`, subject: exampleOf };
  });
  files.set(example, file);
  return example;
}

export async function searchByFile(file) {
  const example = await exampleOf(file);
  if (example) await searchWith([example]);
}

/** A new example that is a part of this one. */
export function cropped(example, crop, fields) {
  if (files.has(example)) return uploaded(files.get(example), { ...(crop && { crop: boxAsText(crop) }), ...fields });
  return storedQuery({ ...named(example), crop, ...fields });
}

/** Resolves with the id of the thing that is in a box of the example, or else is its subject. */
export async function storedThing(example, box) {
  const thing = await cropped(example, box, { inside: true });
  if (files.has(example)) files.set(thing, files.get(example));
  return thing;
}
