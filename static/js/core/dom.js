/** Builds elements. Strings always become text nodes, so nothing that a user wrote is read as markup. */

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
export function chooseFiles(attributes) {
  return new Promise((resolve) => {
    const done = () => {
      resolve([...input.files]);
      input.remove();
    };
    const input = h("input", { type: "file", hidden: true, ...attributes, onchange: done, oncancel: done });
    document.body.append(input);
    input.click();
  });
}
