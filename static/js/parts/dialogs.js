/** Modal dialogs. */

import { ignoreDoubleClicks } from "../core/clicks.js";
import { h } from "../core/dom.js";
import { reported } from "../core/notices.js";

export function openDialog(label, kind, ...content) {
  const problem = h("p", { class: "problem", role: "alert" });
  const dialog = h("dialog", { class: kind, "aria-label": label, onclose: () => dialog.remove() }, content, problem);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * Asks before `act` is done. The dialog stays open if that fails, and shows why.
 * Resolves with whether it was done.
 */
export function ask({ title, content, confirm, dangerous = false, kind = "", act }) {
  let done = false;
  const submit = h("button", { class: dangerous ? "danger" : "primary" }, confirm);
  const cancel = h("button", { type: "button", autofocus: dangerous, onclick: () => dialog.close() }, "Cancel");
  const onsubmit = reported(async (event) => {
    event.preventDefault();
    submit.disabled = true;
    try {
      await act(new FormData(event.target));
    } finally {
      submit.disabled = false;
    }
    done = true;
    dialog.close();
  });
  const form = h("form", { onsubmit }, h("h2", {}, title), content, h("div", { class: "row end" }, cancel, submit));
  ignoreDoubleClicks(form);
  const dialog = openDialog(title, `question ${kind}`, form);
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(done)));
}
