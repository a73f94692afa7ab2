/** The address holds the view and its parameters, so that back, reload and bookmarks work. */

import { encoded } from "./api.js";
import { onChange, tell } from "./changes.js";
import { emptyState, h, show } from "./dom.js";

const main = document.getElementById("view");
let views = {};
let leaving = new AbortController();

/** The address of a view. It keeps the lens, unless the parameters name one. */
export const link = (view, parameters = {}) => `#/${view}${encoded("lens" in parameters ? parameters : { ...parameters, lens: here().parameters.get("lens") })}`;

export const libraryLink = () => h("a", { class: "button", href: link("library") }, "Go to the library");

export function here() {
  const [, view, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/);
  const parameters = new URLSearchParams(query);
  const all = Object.fromEntries([...parameters.keys()].map((name) => [name, parameters.getAll(name)]));
  return { view: Object.hasOwn(views, view) ? view : "library", parameters, all };
}

export function go(view, parameters, { replace = false, state = null } = {}) {
  history[replace ? "replaceState" : "pushState"](state, "", link(view, parameters));
  return redraw();
}

/** The same view with some parameters changed. A `list` of results was the answer to the old ones, so it goes. */
export const change = (parameters, options) => go(here().view, { ...here().all, list: null, ...parameters }, options);

function remember(state, address = location.hash) {
  const merged = { ...history.state, ...state };
  // Safari refuses more than a few changes a second.
  if (address !== location.hash || JSON.stringify(merged) !== JSON.stringify(history.state ?? {})) history.replaceState(merged, "", address);
}

/** Writes into the address, and into its entry of the history, what the view already shows. */
export const record = (parameters, state) => remember(state, link(here().view, { ...here().all, ...parameters }));

/**
 * Keeps what `read()` gives in the entry of the history, so that Back and reload find the view as it was left.
 * It is read once the user's hand rests, and before a click can lead away.
 */
export function keepInHistory(read, signal) {
  let timer;
  const drawn = main.firstChild;
  const keep = () => drawn.isConnected && !drawn.ariaBusy && remember(read());
  function keepSoon() {
    clearTimeout(timer);
    // The address changes a moment before its view is drawn.
    const address = location.hash;
    timer = setTimeout(() => location.hash === address && keep(), 100);
  }
  for (const type of ["scroll", "wheel", "pointerup", "keyup"]) addEventListener(type, keepSoon, { signal, passive: true });
  addEventListener("click", keep, { signal, capture: true });
}

/** Draws the view anew. A view gets its element, its parameters, and a signal that fires when it is left. */
export async function redraw() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const { view, parameters } = here();
  const focused = main.contains(document.activeElement) && document.activeElement.id;
  const root = h("div", { class: `view ${view}`, "aria-busy": true });
  show(main, root);
  for (const dialog of document.querySelectorAll("dialog[open]")) dialog.close();
  tell("navigated");
  keepInHistory(() => ({ scroll: scrollY }), signal);
  try {
    await views[view](root, parameters, signal);
  } catch (error) {
    const retry = h("button", { onclick: redraw }, "Try again");
    show(root, h("div", { role: "alert", class: error.isOutage && "unreachable" }, emptyState("This cannot be shown", error.message, retry, libraryLink())));
    if (error.isOutage) onChange("reconnect", redraw, signal);
  }
  if (signal.aborted) return;
  root.removeAttribute("aria-busy");
  document.title = [root.querySelector("h1")?.textContent, "likewise"].filter(Boolean).join(" · ");
  scrollTo(0, history.state?.scroll ?? 0);
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  if (document.activeElement === document.body) main.focus({ preventScroll: true });
}

export function startRouter(table) {
  views = table;
  history.scrollRestoration = "manual";
  addEventListener("hashchange", redraw);
  return redraw();
}
