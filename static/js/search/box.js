/** The box for searching by words. */

import { h } from "../core/dom.js";
import { shortcuts } from "../core/keys.js";
import { here } from "../core/router.js";
import { icon } from "../parts/icons.js";
import { hasWords, LONGEST_TEXT, searchWith } from "./query.js";

export function searchBox() {
  const leave = () => document.getElementById("view").focus({ preventScroll: true });
  const input = h("input", {
    type: "search",
    name: "text",
    maxlength: LONGEST_TEXT,
    placeholder: "Search by words",
    autocomplete: "off",
    enterkeyhint: "search",
    "aria-label": "Search by words",
    "aria-keyshortcuts": "/",
    oninput: () => input.setCustomValidity(""),
    onkeydown: (event) => event.key === "Escape" && !event.isComposing && leave(),
  });
  const onsubmit = (event) => {
    event.preventDefault();
    if (!hasWords(input.value)) {
      input.setCustomValidity("Type what the picture shows, such as “a dog on a beach”.");
      return void input.reportValidity();
    }
    // The keys that mark results work only outside the box.
    leave();
    searchWith([{ text: input.value.trim() }]);
  };
  const showAddress = () => {
    input.value = here().parameters.get("text") ?? "";
    input.setCustomValidity("");
  };
  // A view that redraws itself must not wipe what is being typed.
  addEventListener("navigated", () => document.activeElement === input || showAddress());
  addEventListener("hashchange", showAddress);
  const enter = () => {
    input.focus();
    input.select();
  };
  // Many keyboard layouts need Shift for a slash.
  shortcuts({ "/": enter, "shift+/": enter });
  return h("form", { class: "search-box", role: "search", onsubmit }, icon("search"), input, h("kbd", { "aria-hidden": true }, "/"));
}
