/** Modal dialogs. */

import { reported } from "../core/actions.js";
import { h, show } from "../core/dom.js";

export function openDialog(label, kind, ...content) {
  const problem = h("p", { class: "problem", role: "alert" });
  const dialog = h("dialog", { class: kind, "aria-label": label, onclose: () => dialog.remove() }, content, problem);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * Asks before `act` is done. Resolves with its result, with true if it has none, or with false if the user cancels.
 * The dialog stays open if `act` fails, and shows why.
 * A request cannot be called back, so while `act` runs the dialog says `working` and cannot be closed.
 * `others` are buttons to stand beside `confirm`, which call `answerWith`.
 */
export function ask({ title, content, others, confirm, working = "Working…", dangerous = false, kind = "", act }) {
  let isActing = false;
  let done = false;

  function setActing(acting) {
    isActing = submit.disabled = cancel.disabled = acting;
    dialog.setAttribute("closedby", acting ? "none" : "closerequest");
    show(status, acting && [h("progress", { "aria-hidden": true }), `${working} This can no longer be cancelled.`]);
    status.tabIndex = acting ? 0 : -1;
    // A disabled button drops the focus, and keys would then pass the dialog by.
    (acting ? status : submit).focus();
  }

  async function answer(action) {
    if (isActing || done) return;
    dialog.querySelector(":scope > .problem").textContent = "";
    setActing(true);
    await reported(async () => (done = (await action(new FormData(form))) ?? true))();
    setActing(false);
    if (done) dialog.close();
  }

  const submit = h("button", { class: dangerous ? "danger" : "primary" }, confirm);
  const cancel = h("button", { type: "button", autofocus: dangerous, onclick: () => dialog.close() }, "Cancel");
  const status = h("p", { class: "acting quiet", role: "status", tabindex: -1 });
  const form = h("form", { onsubmit: () => answer(act), onanswer: ({ detail }) => answer(detail) }, h("h2", {}, title), content, h("div", {}, h("div", { class: "row end" }, cancel, others, submit), status));
  const dialog = openDialog(title, `question ${kind}`, form);
  // For browsers that do not know `closedby`.
  dialog.addEventListener("keydown", (event) => isActing && event.key === "Escape" && event.preventDefault());
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      if (!isActing) return resolve(done);
      // Leaving the view, as by Back, closes every dialog. This one would then look cancelled.
      document.body.append(dialog);
      dialog.showModal();
      status.focus();
    });
  });
}

/** Answers the question around `element` by doing `action` in place of its `act`. */
export const answerWith = (element, action) => element.dispatchEvent(new CustomEvent("answer", { bubbles: true, detail: action }));

/** An entry of the history outlives its dialog through a reload, or when a paste leads on from it. Such a one is passed over. */
function skipLeftover() {
  if (!history.state?.dialog || document.querySelector("dialog[open]")) return;
  // What the view recorded while the dialog was open is handed down.
  const [{ dialog, ...recorded }, address] = [history.state, location.href];
  addEventListener("popstate", () => location.href === address && history.replaceState(recorded, ""), { once: true });
  history.back();
}

/**
 * Lets Back close a dialog, through a history entry that lasts as long as the dialog.
 * Gives `close()`, and the promise `closed`, which resolves once the dialog and its entry are both gone.
 * A link to another view closes the dialog first, so that Back from there leads to the view under it. So does `leaveFor(address)`.
 */
export function closeOnBack(dialog) {
  const mark = Math.random();
  const isOnEntry = () => history.state?.dialog === mark;
  const listening = new AbortController();
  const closed = new Promise((resolve) => listening.signal.addEventListener("abort", resolve));
  let isLeaving = false;

  function close() {
    if (!isOnEntry()) {
      dialog.close();
      listening.abort();
    } else if (!isLeaving) {
      isLeaving = true;
      history.back();
    }
  }

  async function leaveFor(address) {
    close();
    await closed;
    // What the view records once its dialog is closed belongs in its own address, not in the next.
    await new Promise((resolve) => setTimeout(resolve));
    if (address !== location.hash) location.assign(address);
  }

  function follow(event) {
    const anchor = event.target.closest("a[href^='#']");
    if (!anchor || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    leaveFor(anchor.hash);
  }

  history.pushState({ ...history.state, dialog: mark }, "");
  addEventListener("popstate", close, { signal: listening.signal });
  // The page stays inert until the entry is gone, or a quick click would race with the way back.
  dialog.addEventListener("cancel", (event) => {
    event.preventDefault();
    close();
  });
  dialog.addEventListener("close", close);
  dialog.addEventListener("click", follow);
  return { close, closed, leaveFor };
}

addEventListener("hashchange", skipLeftover);
skipLeftover();
