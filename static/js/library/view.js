/** All the pictures. The view is built once and then follows the server, so scroll, focus and selection last. */

import { reported } from "../core/actions.js";
import { firstItems, isReadOnly, MOST_IDS } from "../core/api.js";
import { keepDrawn } from "../core/changes.js";
import { emptyState, field, h, iconButton, select, show, titles, update } from "../core/dom.js";
import { shortcuts } from "../core/keys.js";
import { change } from "../core/router.js";
import { follow, libraryFacts } from "../core/sync.js";
import { counted } from "../core/words.js";
import { chosenIn, clearFiltersButton, filterControls, filterIn, isFiltered } from "../parts/filters.js";
import { imageSelection, setActions } from "../parts/set_actions.js";
import { openViewer } from "../parts/viewer.js";
import { searchLink } from "../search/query.js";
import { countOf, FOLDED, filesByKind } from "../sources/counts.js";
import { fileBadge, fileLink, openedFileLine, placeBadge } from "../sources/tiles.js";
import { countsInWords, nameOf } from "../sources/words.js";
import { countMissing, fileNotes, missingNote } from "./file_notes.js";
import { imageList, virtualGrid } from "./grid.js";
import { partnerBadge } from "./partners.js";
import { pickFiles, pickFolder } from "./uploads.js";

const ORDERS = {
  added: ["Last added", { sort: "added" }],
  newest: ["Newest first", { sort: "date" }],
  oldest: ["Oldest first", { sort: "date", order: "asc" }],
  name: ["Name", { sort: "name" }],
};

/** Resolves with what the tiles stand for. The filters count images, which are more than those if some are pairs, shots or pages. */
async function summaryOf(filter) {
  if (filter.source) return `${counted(await countOf(filter), "image")}, in the file’s order. Choose one to search.`;
  const [all, missing, images] = await Promise.all([filesByKind(filter), countMissing({ ...filter, fold_raw: true }), countOf(filter)]);
  const total = Object.values(all).reduce((sum, count) => sum + count);
  const isMixed = total > all.picture;
  if (!total) return "";
  if (missing >= total) return `${counted(total, isMixed ? "missing file" : "missing picture")}. Choose one to search.`;
  const present = missing ? await filesByKind({ ...filter, missing: false }) : all;
  const apart = missing ? `, ${isMixed ? "plus" : "and"} ${missing.toLocaleString("en")} missing` : "";
  const unfolded = images > total ? ` (${isMixed ? `${counted(images, "image")} in all` : counted(images, "file")})` : "";
  return `${countsInWords(present)}${apart}${unfolded}. Choose one to search.`;
}

/** How to add pictures, or that the folder is being watched. */
function emptyLibrary() {
  const watched = libraryFacts().watching.map((name) => `“${name}”`).join(" or ");
  const buttons = !isReadOnly() && [h("button", { class: "primary", onclick: reported(pickFiles) }, "Choose files"), h("button", { onclick: reported(pickFolder) }, "Choose a folder")];
  if (watched) {
    const text = [`Pictures that are put in ${watched} appear here by themselves.`, buttons && " You can also drop files anywhere on this page."];
    return emptyState("The folder is being watched", text, buttons);
  }
  if (!buttons) return emptyState("No pictures yet", "Someone who may change this library can add some.");
  const text = ["Drop pictures, videos, PDFs or whole folders anywhere on this page. To search a large folder where it lies, run ", h("code", {}, "likewise import FOLDER"), " instead."];
  return emptyState("Add your first pictures", text, buttons);
}

/** Whether the grid may take the focus: no field, dialog, menu or control of the view has it. */
function isFocusFree() {
  const focused = document.activeElement;
  return !focused.checkVisibility() || !focused.closest("input, select, textarea, dialog, [popover], .view, #corner");
}

export async function libraryView(root, parameters, signal) {
  const order = Object.hasOwn(ORDERS, parameters.get("sort")) ? parameters.get("sort") : "added";
  const filter = filterIn(parameters);
  // A collection names its download itself.
  const title = filter.collection ? null : [filter.folder?.split("/").at(-1), ...(filter.tag ?? []), filter.camera].filter(Boolean).join(", ").slice(0, 200).toWellFormed();
  const isFolded = !filter.source;
  const listing = isFolded ? { ...filter, ...ORDERS[order][1], ...FOLDED } : { ...filter, sort: "source", order: "asc" };
  const isPart = isFiltered(parameters) || !isFolded;

  const enlarge = reported(async (index, plays) => {
    // The viewer keeps this state of the list, so that no picture changes under the eye.
    const list = grid.list();
    if (!list.total) return;
    const last = await openViewer({ at: list.at, length: list.total }, index, undefined, undefined, { plays });
    const image = await list.at(last);
    if (signal.aborted || !grid.list().total) return;
    grid.focus(grid.list().find(image?.id)?.index ?? Math.min(last, grid.list().total - 1));
  });

  function contentOf(image, place) {
    const name = isFolded ? image.name : nameOf(image);
    const picture = h("img", { src: image.thumbnail, alt: name, decoding: "async" });
    const badge = image.missing && h("span", { class: "badge missing" }, "Missing");
    function onclick(event) {
      // A time looks like a play button. The keyboard has V and P for that.
      if (chosen.takesClick(event, place()) || !event.target.closest(".place")) return;
      event.preventDefault();
      enlarge(place(), true);
    }
    return [
      h("a", { class: "picture", href: searchLink([image.id], chosenIn(filter)), title: name, onclick }, picture, badge, partnerBadge(image), (isFolded ? fileBadge : placeBadge)(image)),
      chosen.box(image, place, name),
      h("div", { class: "tools" }, iconButton("enlarge", `Enlarge ${name}`, () => enlarge(place()))),
      isFolded && fileLink(image),
    ];
  }

  async function load() {
    const [list, missingFiles, words, line] = await Promise.all([imageList(listing), countMissing(filter), summaryOf(filter), !isFolded && openedFileLine(filter.source, "All files")]);
    await grid.showList(list);
    summary.textContent = list.total ? words : "";
    update(opened, line);
    update(missing, missingNote(filter, missingFiles, focusGrid));
    const hadNone = !nothing.hidden;
    nothing.hidden = list.total > 0;
    selectAll.hidden = !list.total;
    matching.hidden = !list.total || !isPart;
    root.classList.toggle("bare", !list.total && !isPart);
    if (hadNone) focusGrid();
    else grid.draw();
  }

  const grid = virtualGrid(contentOf, signal);
  const focusGrid = () => grid.focusInSight(isFocusFree);
  const everything = async () => (await firstItems("/images", listing, MOST_IDS)).items;
  const chosen = imageSelection({ root, list: grid.list, current: grid.current, listing, describe: (images) => ({ images, title, isFolded }), everything, onCleared: focusGrid }, signal);
  const [notes, missing, opened] = [fileNotes(signal), h("p", { class: "note-line" }), h("div")];
  const summary = h("p", { class: "quiet" });
  const orders = Object.entries(ORDERS).map(([value, [label]]) => [value, label]);
  const sorting = field("Sort", select(orders, order, { id: "sort", onchange: (event) => change({ sort: event.target.value }) }));
  const selectAll = h("button", { hidden: true, onclick: chosen.all }, "Select all");
  const matching = h("div", { class: "row whole-set", role: "group", "aria-label": "All that match", hidden: true }, setActions(() => ({ filter, title, isFolded })));
  const toolbar = h("div", { class: "toolbar", hidden: true }, titles("Library", summary), isFolded && sorting, selectAll, matching);
  const head = h("div", { class: "head" }, toolbar, opened, isFolded && notes.reading, missing, isFolded && notes.rest);
  const nothing = h("div", { hidden: true });
  keepDrawn("tick", () => update(nothing, isFiltered(parameters) ? emptyState("No picture matches", "Try other filters.", clearFiltersButton()) : isFolded && emptyLibrary()), signal);
  show(root, head, grid.element, nothing, chosen.bar);

  const [filters] = await Promise.all([filterControls(parameters, signal), follow("images", load, signal)()]);
  if (signal.aborted) return;
  selectAll.before(...filters);
  toolbar.hidden = false;
  grid.draw();
  new ResizeObserver(grid.draw).observe(head);
  shortcuts({ v: () => enlarge(grid.current()), f: () => grid.element.querySelector('.opens[tabindex="0"]')?.click() }, signal);
  // The router restores the scroll position and the focus once the view is drawn.
  setTimeout(focusGrid);
}
