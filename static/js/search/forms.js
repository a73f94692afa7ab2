/** The forms that make or change a query: the search box, and the words beside a query. */

import { reported } from "../core/actions.js";
import { get } from "../core/api.js";
import { onChange } from "../core/changes.js";
import { field, h, icon, labelled } from "../core/dom.js";
import { keyHint, shortcuts } from "../core/keys.js";
import { here } from "../core/router.js";
import { currentLens } from "../lens/current.js";
import { colourPicker, digitsIn, HEX_ADVICE, inFull, readsAsWords } from "./colour.js";
import { LONGEST_TEXT, phraseOf, searchByColour, searchByWords, searchWith, storedQuery } from "./query.js";

const hasWords = (text) => /[\p{L}\p{N}]/u.test(text);

// The keys that mark results work only outside the fields.
const leave = () => document.getElementById("view").focus({ preventScroll: true });

function wordsInput(attributes) {
  const oninput = ({ target }) => target.setCustomValidity("");
  const onkeydown = (event) => event.key === "Escape" && !event.isComposing && leave();
  return h("input", { type: "search", maxlength: LONGEST_TEXT, autocomplete: "off", enterkeyhint: "search", oninput, onkeydown, ...attributes });
}

function refuse(input, advice) {
  input.setCustomValidity(advice);
  input.reportValidity();
}

/** Gives the inputs' words by name, and leaves them. If one has no words, it shows the `advice` there and gives nothing. */
function takeWords(inputs, advice) {
  const wordless = inputs.find((input) => !hasWords(input.value));
  if (wordless) return refuse(wordless, advice);
  leave();
  return Object.fromEntries(inputs.map((input) => [input.name, input.value.trim()]));
}

export function searchBox() {
  const input = wordsInput({ name: "text", placeholder: "Words or #colour", "aria-label": "Search by words or by a colour in hex", "aria-keyshortcuts": "/" });
  function byColour(digits) {
    leave();
    searchByColour(digits);
  }
  // Safari gives a picker no focus, and a narrow box would close under the press.
  const picker = colourPicker(byColour, { "aria-label": "Pick a colour to search by", title: "Search by colour", onmousedown: (event) => event.preventDefault() });
  function onsubmit() {
    const [text, { searches_words }] = [input.value.trim(), currentLens()];
    if (digitsIn(text) && !(searches_words && readsAsWords(text))) return byColour(digitsIn(text));
    if (searches_words ? /^#[\da-f]*$/i.test(text) : text.startsWith("#")) return refuse(input, HEX_ADVICE);
    const words = takeWords([input], "Type what the picture shows, such as “a dog on a beach”.");
    if (words) searchByWords(words.text);
  }
  function showAddress() {
    const { parameters } = here();
    const digits = digitsIn(parameters.get("colour") ?? "");
    input.value = digits ? inFull(digits) : (parameters.get("text") ?? "");
    // A picker tells only of a change, so it rests on a colour that nobody means.
    picker.value = digits ? inFull(digits) : "#7f8081";
    input.setCustomValidity("");
  }
  // A view that redraws itself must not wipe what is being typed.
  onChange("navigated", () => document.activeElement === input || showAddress());
  addEventListener("hashchange", showAddress);
  function enter() {
    input.focus();
    input.select();
  }
  // Many keyboard layouts need Shift for a slash.
  shortcuts({ "/": enter, "shift+/": enter });
  return h("form", { class: "search-box", role: "search", onsubmit }, icon("search"), input, keyHint("/"), picker);
}

/** A query from the history has words of its own, which would return once the address has none. */
async function withoutOwnWords(example) {
  if (typeof example !== "string" || !phraseOf(await get(`/queries/${example}`))) return example;
  return storedQuery({ examples: [{ query_id: example }] });
}

export function modifierForm({ examples, modifiers, text }) {
  const input = (name, example) => wordsInput({ name, placeholder: `e.g. ${example}`, value: modifiers[name] });
  const [but, without] = [text ? null : input("but", "red"), input("without", "people")];
  const onsubmit = reported(async () => {
    const filled = [but, without].filter((one) => one?.value.trim());
    const words = takeWords(filled, "Type some words, or leave this empty.");
    if (words) await searchWith(filled.length ? examples : await Promise.all(examples.map(withoutOwnWords)), words);
  });
  const submit = h("button", { "aria-label": "Search with these words" }, labelled("search", "Search"));
  return h("form", { class: "modifiers", onsubmit }, but && field("But", but), field("Without", without), submit);
}
