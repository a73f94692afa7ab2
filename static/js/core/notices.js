/** Messages in the corner. A problem stays until it is closed. */

import { iconButton } from "../parts/icons.js";
import { h } from "./dom.js";

function add(listId, text, ...extras) {
  const list = document.getElementById(listId);
  [...list.children].find((other) => other.firstChild.textContent === text)?.remove();
  const close = iconButton("close", "Close this message", () => item.remove());
  const item = h("div", { class: "notice" }, h("p", {}, text), extras, close);
  list.append(item);
  return item;
}

export function notify(text, link) {
  const item = add("notices", text, link);
  setTimeout(() => item.remove(), 8000);
}

/** Tells what was done, for long enough to think again. */
export function offerUndo(text, undo) {
  const onclick = reported(() => {
    item.remove();
    return undo();
  });
  const item = add("notices", text, h("button", { onclick }, "Undo"));
  setTimeout(() => item.remove(), 30_000);
}

export function report(error) {
  const text = error.message ?? String(error);
  // An open dialog makes the rest of the page unreachable, so the sentence goes inside it.
  const inDialog = [...document.querySelectorAll("dialog[open] .problem")].at(-1);
  if (inDialog) inDialog.textContent = text;
  else add("problems", text);
}

/** Wraps a handler so that its failure is shown. */
export const reported =
  (action) =>
  async (...given) => {
    try {
      return await action(...given);
    } catch (error) {
      report(error);
    }
  };
