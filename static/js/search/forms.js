/** The forms that make or change a query: the search box, the words beside it, and the cropper. */

import { reported } from "../core/actions.js";
import { get } from "../core/api.js";
import { onChange } from "../core/changes.js";
import { field, h, icon, labelled } from "../core/dom.js";
import { keyHint, shortcuts } from "../core/keys.js";
import { here } from "../core/router.js";
import { currentLens } from "../lens/current.js";
import { ask } from "../parts/dialogs.js";
import { colourPicker, digitsIn, HEX_ADVICE, inFull, readsAsWords } from "./colour.js";
import { cropped, fileOf, LONGEST_TEXT, phraseOf, pictureOf, searchByColour, searchByWords, searchWith, storedQuery } from "./query.js";

const SMALLEST = 0.04;
const OPPOSITE = { left: "right", right: "left", top: "bottom", bottom: "top" };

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

/** Lets the user choose a region, by dragging or with sliders. Resolves with the new example, or with false. */
export async function askForCrop(example) {
  let region = { left: 0.2, right: 0.8, top: 0.2, bottom: 0.8 };
  const ownFile = fileOf(example) && URL.createObjectURL(fileOf(example));
  const picture = h("img", { src: ownFile ?? pictureOf(example, "preview"), alt: "The picture to crop" });
  // Browsers cannot show every format that the server reads.
  picture.addEventListener("error", () => (picture.src = pictureOf(example)), { once: true });
  const box = h("div", { class: "region" });
  const area = h("div", { class: "crop-area" }, picture, box);

  const sliders = Object.keys(region).map((edge) => {
    const oninput = ({ target }) => {
      const [limit, gap] = edge === "left" || edge === "top" ? [Math.min, -SMALLEST] : [Math.max, SMALLEST];
      draw({ ...region, [edge]: limit(target.value / 100, region[OPPOSITE[edge]] + gap) });
    };
    return h("input", { type: "range", name: edge, min: 0, max: 100, oninput });
  });
  function draw(next) {
    region = next;
    box.style.inset = [region.top, 1 - region.right, 1 - region.bottom, region.left].map((s) => `${s * 100}%`).join(" ");
    for (const slider of sliders) slider.value = region[slider.name] * 100;
  }

  let start;
  const pointOf = (event) => {
    const frame = area.getBoundingClientRect();
    const shares = [(event.clientX - frame.left) / frame.width, (event.clientY - frame.top) / frame.height];
    return shares.map((share) => Math.max(0, Math.min(1, share)));
  };
  area.addEventListener("pointerdown", (event) => {
    area.setPointerCapture(event.pointerId);
    start = pointOf(event);
  });
  area.addEventListener("pointermove", (event) => {
    if (!area.hasPointerCapture(event.pointerId)) return;
    const [[left, right], [top, bottom]] = pointOf(event).map((now, axis) => [now, start[axis]].sort((a, b) => a - b));
    if (right - left >= SMALLEST && bottom - top >= SMALLEST) draw({ left, right, top, bottom });
  });
  draw(region);

  const result = await ask({
    title: "Search with a part of the picture",
    kind: "cropper",
    content: [
      h("p", { class: "quiet" }, "Drag across the part that matters."),
      area,
      h("div", { class: "sliders" }, sliders.map((slider) => field(`${slider.name} edge`, slider))),
    ],
    confirm: "Search with this part",
    act: () => cropped(example, region),
  });
  if (ownFile) URL.revokeObjectURL(ownFile);
  return result;
}
