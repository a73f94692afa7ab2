/** What a press on a control starts: it happens once, and messages in the corner tell how it goes. */

import { isReadOnly } from "./api.js";
import { onChange } from "./changes.js";
import { h, iconButton } from "./dom.js";

function addNotice(listId, text, ...extras) {
  const list = document.getElementById(listId);
  [...list.children].find((other) => other.firstChild.textContent === text)?.remove();
  const close = iconButton("close", "Close this message", () => item.remove());
  const item = h("div", { class: "notice" }, h("p", {}, text), extras, close);
  list.append(item);
  return item;
}

export function notify(text, extra, seconds = 8) {
  const item = addNotice("notices", text, extra);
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

/** The problem in view for each subject. */
const problems = new Map();

/** Takes the subject's problem away, since it is mended or is being tried again. */
export function withdraw(subject) {
  const { element, text } = problems.get(subject) ?? {};
  problems.delete(subject);
  if (element?.matches(".notice")) element.remove();
  else if (element?.textContent === text) element?.replaceChildren();
}

/**
 * Shows a problem, in place of the last one with the same `subject`. It goes when that is withdrawn or the view is left,
 * unless the error `lasts` beyond the view. An outage goes when the server is back.
 */
export function report(error, subject = Symbol()) {
  const [text, own] = [error.message ?? String(error), error.isOutage ? "outage" : (error.subject ?? subject)];
  withdraw(own);
  // An open dialog makes the rest of the page unreachable, so the sentence goes inside it.
  const inDialog = [...document.querySelectorAll("dialog[open] .problem")].at(-1);
  if (inDialog) inDialog.textContent = text;
  inDialog?.scrollIntoView({ block: "nearest" });
  const element = inDialog ?? addNotice("problems", text);
  element.classList.toggle("outage", own === "outage");
  problems.set(own, { element, text, lasts: error.lasts || error.isOutage });
}

onChange("reconnect", () => withdraw("outage"));
onChange("navigated", () => {
  for (const [subject, { lasts }] of problems) if (!lasts) withdraw(subject);
});

/**
 * The later clicks of a double click press nothing, whatever has come under the pointer since the first.
 * Buttons that are meant to be pressed in quick succession say so with `data-repeats`.
 */
export function ignoreDoubleClicks() {
  const listener = (event) => {
    if (event.detail < 2 || !event.target.closest("a, button, .select") || event.target.closest("[data-repeats]")) return;
    event.preventDefault();
    event.stopPropagation();
  };
  addEventListener("click", listener, { capture: true });
}

/** Wraps a handler so that its failure is shown until its next run. */
export const reported = (action) => async (...given) => {
  withdraw(action);
  try {
    return await action(...given);
  } catch (error) {
    report(error, action);
  }
};

/** Gives a wrapper like `reported`. While one handler that it wrapped is running, they all do nothing. */
export function oneAtATime() {
  let running = false;
  return (action) => async () => {
    if (running) return;
    running = true;
    await reported(action)();
    running = false;
  };
}

/** A button that shows that its action is under way, and does nothing more until that has ended. */
export function actionButton(label, action, attributes) {
  async function onclick() {
    if (button.ariaBusy || button.ariaDisabled === "true") return;
    button.ariaBusy = true;
    await reported(action)();
    button.ariaBusy = null;
  }
  const button = h("button", { onclick, ...attributes }, label);
  return button;
}

/** The same for an action that changes the library. A user who may only read gets no button. */
export const writeButton = (label, action, attributes) => !isReadOnly() && actionButton(label, action, attributes);

// Work that is over sooner would only make the message flicker.
const QUIET_MS = 200;

/** Shows `text` among the messages until the promise `work` has ended, and resolves as that does. */
export function during(text, work) {
  const notice = h("div", { class: "notice working" }, h("p", {}, text));
  const timer = setTimeout(() => document.getElementById("notices").append(notice), QUIET_MS);
  return work.finally(() => {
    clearTimeout(timer);
    notice.remove();
  });
}
