/** Lets the browser's Back button close a dialog, through a history entry that lasts as long as the dialog. */

/** An entry outlives its dialog through a reload, or when a paste leads on from it. Such a one is passed over. */
function skipLeftover() {
  if (!history.state?.dialog || document.querySelector("dialog[open]")) return;
  // What the view recorded while the dialog was open is handed down.
  const [{ dialog, ...recorded }, address] = [history.state, location.href];
  addEventListener("popstate", () => location.href === address && history.replaceState(recorded, ""), { once: true });
  history.back();
}

/**
 * Gives `close()`, and the promise `closed`, which resolves once the dialog and its entry are both gone.
 * A link to another view closes the dialog first, so that Back from there leads to the view under it.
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

  async function follow(event) {
    const anchor = event.target.closest("a[href^='#']");
    if (!anchor || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    close();
    await closed;
    if (anchor.href !== location.href) location.assign(anchor.href);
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
  return { close, closed };
}

addEventListener("hashchange", skipLeftover);
skipLeftover();
