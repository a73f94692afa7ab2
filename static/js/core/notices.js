/** Messages in the corner. A problem stays until it is closed, or, for an outage, until the server is back. */

import { iconButton } from "../parts/icons.js";
import { onChange } from "./changes.js";
import { h } from "./dom.js";

function add(listId, text, ...extras) {
  const list = document.getElementById(listId);
  [...list.children].find((other) => other.firstChild.textContent === text)?.remove();
  const close = iconButton("close", "Close this message", () => item.remove());
  const item = h("div", { class: "notice" }, h("p", {}, text), extras, close);
  list.append(item);
  return item;
}

export function notify(text, extra, seconds = 8) {
  const item = add("notices", text, extra);
  setTimeout(() => item.remove(), 1000 * seconds);
  return item;
}

/** Tells what was done, for long enough to think again. */
export function offerUndo(text, undo) {
  const onclick = () => {
    item.remove();
    undo().catch(report);
  };
  const item = notify(text, h("button", { onclick }, "Undo"), 30);
}

export function report(error) {
  const text = error.message ?? String(error);
  // An open dialog makes the rest of the page unreachable, so the sentence goes inside it.
  const inDialog = [...document.querySelectorAll("dialog[open] .problem")].at(-1);
  if (inDialog) inDialog.textContent = text;
  (inDialog ?? add("problems", text)).classList.toggle("outage", Boolean(error.isOutage));
}

onChange("reconnect", () => {
  for (const item of document.querySelectorAll(".outage")) item.matches(".notice") ? item.remove() : item.replaceChildren();
});
