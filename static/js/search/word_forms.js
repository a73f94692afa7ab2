/** The forms that take words: the search box, and how results should differ from a query or what they should not show. */

import { reported } from "../core/actions.js";
import { get } from "../core/api.js";
import { onChange } from "../core/changes.js";
import { field, h } from "../core/dom.js";
import { keyHint, shortcuts } from "../core/keys.js";
import { here } from "../core/router.js";
import { icon, labelled } from "../parts/icons.js";
import { LONGEST_TEXT, phraseOf, searchWith, storedQuery } from "./query.js";

const hasWords = (text) => /[\p{L}\p{N}]/u.test(text);

// The keys that mark results work only outside the fields.
const leave = () => document.getElementById("view").focus({ preventScroll: true });

function wordsInput(attributes) {
  const oninput = ({ target }) => target.setCustomValidity("");
  const onkeydown = (event) => event.key === "Escape" && !event.isComposing && leave();
  return h("input", { type: "search", maxlength: LONGEST_TEXT, autocomplete: "off", enterkeyhint: "search", oninput, onkeydown, ...attributes });
}

/** Gives the inputs' words by name, and leaves them. If one has no words, it shows the `advice` there and gives nothing. */
function takeWords(inputs, advice) {
  const wordless = inputs.find((input) => !hasWords(input.value));
  if (wordless) {
    wordless.setCustomValidity(advice);
    return void wordless.reportValidity();
  }
  leave();
  return Object.fromEntries(inputs.map((input) => [input.name, input.value.trim()]));
}

export function searchBox() {
  const input = wordsInput({ name: "text", placeholder: "Search by words", "aria-label": "Search by words", "aria-keyshortcuts": "/" });
  function onsubmit() {
    const words = takeWords([input], "Type what the picture shows, such as “a dog on a beach”.");
    if (words) searchWith([words]);
  }
  function showAddress() {
    input.value = here().parameters.get("text") ?? "";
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
  return h("form", { class: "search-box", role: "search", onsubmit }, icon("search"), input, keyHint("/"));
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
