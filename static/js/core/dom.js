/** Builds elements and icons. Strings always become text nodes, so nothing that a user wrote is read as markup. */

// Line icons on a grid of 24.
const ICONS = {
  right: "M5 12.5l4.5 4.5L19 7.5",
  close: "M6 6l12 12M18 6L6 18",
  plus: "M12 5v14M5 12h14",
  minus: "M5 12h14",
  fit: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  enlarge: "M14 4h6v6M20 4l-6 6M10 20H4v-6M4 20l6-6",
  search: "M17 10.5a6.5 6.5 0 1 1-13 0a6.5 6.5 0 0 1 13 0M15.5 15.5L20 20",
  picture: "M10 19H3V4h17v6M3 15l5-5l3 3M19.5 16.5a3 3 0 1 1-6 0a3 3 0 0 1 6 0M19 19l2.5 2.5",
  previous: "M15 5l-7 7l7 7",
  next: "M9 5l7 7l-7 7",
  play: "M7 5l12 7l-12 7z",
  crop: "M7 3v14h14M3 7h14v14",
  thing: "M4 8V4h4M16 4h4v4M20 16v4h-4M8 20H4v-4M15 12a3 3 0 1 1-6 0a3 3 0 0 1 6 0",
  undo: "M9 5L4 10l5 5M4 10h10a5 5 0 0 1 0 10h-3",
  download: "M12 4v11M7 11l5 5l5-5M5 20h14",
  table: "M4 5h16v14H4zM4 10h16M4 14.5h16M10 5v14",
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  upload: "M12 16V5M7 9l5-5l5 5M5 20h14",
  leave: "M10 4H5v16h5M10 12h10M16 8l4 4l-4 4",
  tag: "M4 4h8l8 8l-8 8l-8-8zM8.5 8.5h.01",
  library: "M4 4h7v7H4zM13 4h7v7h-7zM4 13h7v7H4zM13 13h7v7h-7z",
  collections: "M4 9h16v11H4zM6 6h12M8.5 3h7M9 14.5l2 2l4-4",
  teach: "M2 9l10-5l10 5l-10 5zM6 11.5V17c3 3 9 3 12 0v-5.5",
  lens: "M4 19l5-6l4 3l7-10M15 6h5v5",
  map: "M9 4L3 6v14l6-2l6 2l6-2V4l-6 2zM9 4v14M15 6v14",
  duplicates: "M8 8h12v12H8zM16 8V4H4v12h4",
};

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    // No form of the page is sent by the browser.
    if (name === "onsubmit") element.addEventListener("submit", (event) => event.preventDefault());
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value === true && !name.startsWith("aria-")) element.setAttribute(name, "");
    else if (value != null && (value !== false || name.startsWith("aria-"))) element.setAttribute(name, value);
  }
  return show(element, children);
}

const present = (children) => children.flat(Infinity).filter((child) => child != null && child !== false);

/** Replaces an element's content. Lists are flattened, and what is false or null is left out. */
export function show(element, ...children) {
  element.replaceChildren(...present(children));
  return element;
}

/** Makes a set of nodes the element's content. A node that is moved loses the focus, so the others move around that one. */
export function arrange(element, nodes) {
  for (const node of [...element.childNodes]) if (!nodes.has(node)) node.remove();
  let next = element.firstChild;
  for (const node of nodes) {
    if (node === next || node.contains(document.activeElement)) next = node.nextSibling;
    else element.insertBefore(node, next);
  }
}

const firstMarkup = new WeakMap();

/** A node's markup as it was made, before a user opened, focused or pressed anything in it. */
function markupOf(node) {
  if (!firstMarkup.has(node)) firstMarkup.set(node, node.outerHTML ?? node.data);
  return firstMarkup.get(node);
}

/**
 * Like `show`, but a child that was made from the same markup stays, and so keeps the focus and a click under way.
 * A focus that is lost goes to the element with its id, or else to the nearest one that takes it.
 */
export function update(element, ...children) {
  const focused = document.activeElement;
  const drawn = Map.groupBy(element.childNodes, markupOf);
  const fresh = present(children).map((child) => (child instanceof Node ? child : new Text(child)));
  arrange(element, new Set(fresh.map((node) => drawn.get(markupOf(node))?.shift() ?? node)));
  if (focused !== document.activeElement) (document.getElementById(focused.id) ?? element.closest("[tabindex]"))?.focus({ preventScroll: true });
  return element;
}

export const h = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** A sentence of the server, with what it puts in backticks as code. */
export const withCode = (text) => text.split(/`([^`]+)`/).map((part, n) => (n % 2 ? h("code", {}, part) : part));

export const field = (label, control) => h("label", { class: "field" }, h("span", {}, label), control);

/** Gives a list its options, which are pairs of a value and a label. */
export function offer(list, options, chosen) {
  update(list, options.map(([value, label]) => h("option", { value }, label))).value = chosen;
  return list;
}

export const select = (options, chosen, attributes) => offer(h("select", attributes), options, chosen);

export const titles = (title, ...rest) => h("div", { class: "titles" }, h("h1", {}, title), rest);

export const emptyState = (title, text, ...actions) =>
  h("div", { class: "empty" }, h("h2", {}, title), h("p", {}, text), h("div", { class: "row" }, actions));

/** Opens the system's file chooser. Resolves with no files if it is cancelled. */
export async function chooseFiles(attributes) {
  const { promise: closed, resolve } = Promise.withResolvers();
  const input = h("input", { type: "file", hidden: true, ...attributes, onchange: resolve, oncancel: resolve });
  document.body.appendChild(input).click();
  await closed;
  input.remove();
  return [...input.files];
}

export const icon = (name) =>
  svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": true }, svg("path", { d: ICONS[name] }));

/** An icon with its words. A narrow screen shows only the part of them that is `short`. */
export function labelled(name, label, short = label) {
  const [before, after] = label.split(short).map((words) => words && h("span", { class: "wide" }, words));
  return [icon(name), h("span", { class: "label" }, before, h("span", { class: "short" }, short), after)];
}

export const iconButton = (name, label, onclick, attributes) =>
  h("button", { type: "button", class: "round", "aria-label": label, title: label, onclick, ...attributes }, icon(name));

/** Whether the screen has no room for a panel beside the pictures. filters.css asks the same. */
export const smallScreen = matchMedia("(width < 760px), (height < 500px)");
