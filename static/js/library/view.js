/** All the pictures. */

import { ignoreDoubleClicks } from "../core/clicks.js";
import { emptyState, field, h, select, show } from "../core/dom.js";
import { shortcuts } from "../core/keys.js";
import { reported } from "../core/notices.js";
import { change } from "../core/router.js";
import { counted } from "../core/words.js";
import { clearFiltersButton, filterControls, filterIn, isFiltered } from "../parts/filters.js";
import { iconButton } from "../parts/icons.js";
import { isReadOnly } from "../parts/sign_in.js";
import { openViewer } from "../parts/viewer.js";
import { searchLink } from "../search/query.js";
import { virtualGrid } from "./grid.js";
import { importBanner } from "./importing.js";
import { imageList } from "./pages.js";
import { selection } from "./selection.js";
import { pickFiles, pickFolder } from "./uploads.js";

const ORDERS = {
  added: ["Last added", { sort: "added" }],
  newest: ["Newest first", { sort: "date" }],
  oldest: ["Oldest first", { sort: "date", order: "asc" }],
  name: ["Name", { sort: "name" }],
};

const nothingYet = () =>
  emptyState(
    "Add your first pictures",
    [
      "Drop files or whole folders anywhere on this page. To search a large folder where it lies, run ",
      h("code", {}, "likewise import FOLDER"),
      " instead.",
    ],
    h("button", { class: "primary", onclick: reported(pickFiles) }, "Choose files"),
    h("button", { onclick: reported(pickFolder) }, "Choose a folder"),
  );

const nothingToRead = () => emptyState("No pictures yet", "Someone who may change this library can add some.");

export async function libraryView(root, parameters, signal) {
  const order = Object.hasOwn(ORDERS, parameters.get("sort")) ? parameters.get("sort") : "added";
  const filter = filterIn(parameters);
  const [list, filters] = await Promise.all([imageList({ ...filter, ...ORDERS[order][1] }), filterControls(parameters)]);
  const title = h("h1", {}, "Library");
  if (!list.total && !isFiltered(parameters)) return show(root, title, importBanner(true, signal), isReadOnly() ? nothingToRead() : nothingYet());

  ignoreDoubleClicks(root);
  const chosen = selection(list, root);
  const enlarge = async (index) => {
    const last = await openViewer(list.at, list.total, index);
    if (!signal.aborted) grid.focus(last);
  };
  function contentOf(image, index) {
    const onclick = (event) => {
      if (chosen.isEmpty()) return;
      event.preventDefault();
      chosen.toggle(index, event.shiftKey);
    };
    const picture = h("img", { src: image.thumbnail, alt: image.name, decoding: "async" });
    return [
      h("a", { class: "picture", href: searchLink([image.id], filter), title: image.name, onclick }, picture),
      h("input", {
        type: "checkbox",
        class: "select",
        value: image.id,
        checked: chosen.has(image.id),
        "aria-label": `Select ${image.name}`,
        onclick: (event) => chosen.toggle(index, event.shiftKey),
      }),
      h("div", { class: "tools" }, iconButton("enlarge", `Enlarge ${image.name}`, () => enlarge(index))),
    ];
  }
  const grid = virtualGrid(list, contentOf, signal);
  const orders = Object.entries(ORDERS).map(([value, [label]]) => [value, label]);
  const sorting = field("Sort", select(orders, order, { id: "sort", onchange: (event) => change({ sort: event.target.value }) }));
  const summary = h("p", { class: "quiet" }, `${counted(list.total, "picture")}. Choose one to search.`);
  show(
    root,
    h("div", { class: "toolbar" }, h("div", { class: "titles" }, title, summary), sorting, filters),
    importBanner(false, signal),
    list.total ? grid.element : emptyState("No picture matches", "Try other filters.", clearFiltersButton()),
    chosen.bar,
  );
  if (!list.total) return;
  grid.draw();
  shortcuts(
    {
      v: () => enlarge(grid.current()),
      x: () => chosen.toggle(grid.current()),
      "shift+x": () => chosen.toggle(grid.current(), true),
      t: chosen.tag,
      delete: chosen.remove,
      escape: chosen.clear,
    },
    signal,
  );
}
