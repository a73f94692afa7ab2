/** Groups of resized or recompressed copies, to review, edited versions, identical files, and what was dismissed. */

import { actionButton, during, offerUndo, writeButton } from "../core/actions.js";
import { byId, call, firstItems, get, idsOf, imagesWith, isReadOnly, post } from "../core/api.js";
import { emptyState, h, show, titles, update } from "../core/dom.js";
import { follow } from "../core/sync.js";
import { counted, fileSize, inList } from "../core/words.js";
import { ask } from "../parts/dialogs.js";
import { pagedList } from "../parts/paged_list.js";
import { enlargeButton } from "../parts/viewer.js";
import { indexingProgress, turnOnOriginals } from "../search/original.js";
import { totalInWords } from "../sources/words.js";
import { copiesCard } from "./copies.js";
import { askToTrash } from "./trash.js";

const OFFER = "The index of originals finds mirrored, turned, cropped and framed versions, and the original of any picture that you search with.";
const PAGE = 30;

function editRow({ original, edit, changes }) {
  const both = [original, edit];
  const ids = idsOf(both);
  async function dismiss() {
    await post("/duplicates/dismiss", { ids });
    offerUndo("Both stay, and will not be listed together again.", () => post("/duplicates/undismiss", { ids }));
  }
  const actions = h("div", { class: "row" }, actionButton("Keep both", dismiss), actionButton("Delete the edit…", () => askToTrash([edit])));
  const words = h("p", {}, h("b", {}, edit.name), " is ", h("b", {}, original.name), `, ${inList(changes)}.`);
  return h("li", { class: "card" }, both.map((image) => enlargeButton(image, () => both)), h("div", { class: "stack" }, words, !isReadOnly() && actions));
}

const turnOff = () =>
  ask({
    title: "Turn off finding originals?",
    content: h("p", {}, "The index of originals is deleted, and this list with it. No picture is touched, and it can be built again."),
    confirm: "Turn off",
    act: () => call("PUT", "/originals", { enabled: false }),
  });

/** Mirrored, turned, cropped and framed versions. They were made on purpose, so none is proposed for deletion. */
async function editedVersions(signal) {
  const state = h("div", { class: "row", "aria-live": "polite" });
  async function onLoad({ total }) {
    const { status, enabled } = await get("/originals");
    const found = total ? `${counted(total, "pair")} of a picture and a version of it. Nothing here is proposed for deletion.` : "No mirrored, turned, cropped or framed versions were found.";
    const words = status === "building" ? indexingProgress() : h("p", { class: "quiet" }, enabled ? found : OFFER);
    update(state, words, enabled ? writeButton("Turn off", turnOff) : writeButton("Find edited versions", turnOnOriginals));
    return status === "building";
  }
  const { list, more, refresh } = pagedList({ route: "/duplicates/edited", page: PAGE, attributes: { class: "pairs" }, row: editRow, label: "More edited versions", onLoad }, signal);
  await refresh();
  return h("section", { class: "edited stack" }, h("h2", {}, "Edited versions"), state, list, h("div", { class: "row centre" }, more));
}

/** Files with the same bytes at several paths. They are one picture, so there is nothing to settle. */
async function identicalFiles(signal) {
  const row = ({ image, paths }) =>
    h("li", { class: "card" }, enlargeButton(image), h("div", {}, h("b", {}, `${counted(paths.length, "file")} of ${fileSize(image.byte_size)}`), h("ul", {}, paths.map((path) => h("li", {}, path)))));
  function onLoad({ items, total }) {
    section.hidden = !total;
    text.textContent = `${totalInWords(items.map(({ image }) => image), total)} ${total === 1 ? "lies" : "lie"} at several paths. Each is in the library once. likewise never changes your folders, so remove spare files there yourself.`;
  }
  const { list, more, refresh } = pagedList({ route: "/duplicates/identical", page: PAGE, topics: "images", attributes: { class: "places" }, row, label: "More identical files", onLoad }, signal);
  const text = h("p", { class: "quiet" });
  const section = h("section", { class: "identical stack" }, h("h2", {}, "Identical files"), text, list, h("div", { class: "row centre" }, more));
  await refresh();
  return section;
}

/** Groups and pairs that are no longer offered. `onBack` is called when the user has brought one back. */
async function dismissedGroups(onBack, signal) {
  function row({ images }) {
    const ids = idsOf(images);
    async function bringBack() {
      await post("/duplicates/undismiss", { ids });
      await Promise.all([refresh(), onBack()]);
      offerUndo(`Brought back a group of ${counted(ids.length, "picture")}.`, () => post("/duplicates/dismiss", { ids }));
    }
    const copy = (image) => h("li", {}, enlargeButton(image, () => images), h("b", {}, image.name), h("span", { class: "quiet" }, image.folder));
    const back = writeButton("Bring back", bringBack, { "aria-label": `Bring back the group of ${images[0].name}` });
    return h("li", { class: "card" }, h("ul", { class: "copies" }, images.map(copy)), back && h("div", { class: "row" }, back));
  }
  function onLoad({ total }) {
    section.hidden = !total;
    title.textContent = counted(total, "dismissed group");
  }
  const { list, more, refresh } = pagedList({ route: "/duplicates/dismissed", page: PAGE, attributes: { class: "pairs" }, row, label: "More dismissed groups", onLoad }, signal);
  const title = h("summary");
  const text = h("p", { class: "quiet" }, "These were left as they are, and are not offered together again.");
  const section = h("details", { class: "dismissed" }, title, h("div", { class: "stack" }, text, list, h("div", { class: "row centre" }, more)));
  await refresh();
  return section;
}

/** Cards are only ever added, never drawn anew, so that the choices in them last. */
export async function duplicatesView(root, _parameters, signal) {
  const cards = [];
  const cardOf = new Map();
  let [total, pending, wanted] = [0, 0, PAGE];
  let hasMore = false;

  /** The card that shows just these images, if one does. */
  const cardWith = (ids) => (cardOf.get(ids[0])?.isAllOf(ids) ? cardOf.get(ids[0]) : undefined);

  function add(images) {
    const ids = idsOf(images);
    if (cardWith(ids) || ids.some((id) => cardOf.get(id)?.isOpen())) return;
    if (cards.length >= wanted) return void (hasMore = true);
    const card = copiesCard(images, (count) => {
      total -= count;
      draw();
    });
    cards.push(card);
    for (const id of ids) cardOf.set(id, card);
    groups.append(card.element);
  }

  function draw() {
    const advice = isReadOnly() ? "" : " Choose the one to keep in each.";
    const found = total > 0 ? `${counted(total, "group")} of copies.${advice}` : cards.length && !pending ? "All groups are settled." : "";
    update(summary, [found, pending && `Still checking ${counted(pending, "candidate")}…`].filter(Boolean).join(" "));
    groups.hidden = !cards.length;
    more.hidden = !hasMore;
    none.hidden = Boolean(cards.length || pending);
  }

  /** Lists from the start each time: each request verifies more candidates, whose groups can belong anywhere in the order. */
  async function load() {
    const askedAt = performance.now();
    const page = await firstItems("/duplicates", {}, wanted);
    const offered = page.items.map((group) => group.images);
    const existing = byId(await imagesWith([...cardOf.keys()]));
    const state = { askedAt, existing, offered: offered.map(idsOf), isComplete: !page.next_cursor && !page.pending };
    // Undo can open a card whose group another card shows a part of. That one gives way.
    const taken = state.offered.filter((ids) => cards.some((card) => card.isOpen() && card.isAllOf(ids)));
    for (const card of cards) card.takeOver({ ...state, offered: state.offered.filter((ids) => card.isAllOf(ids) || !taken.includes(ids)) });
    hasMore = Boolean(page.next_cursor);
    // A picture may have been deleted since it was listed, which its card has just been told.
    offered.filter((images) => images.every(({ id }) => existing.has(id) || !cardOf.has(id))).forEach(add);
    // The answer may be older than what the user has just settled.
    total = page.total - state.offered.filter((ids) => cardWith(ids)?.isOpen() === false).length;
    pending = page.pending;
    draw();
    return pending > 0;
  }
  const refresh = follow("activity", load, signal);

  async function showMore() {
    const first = cards.length;
    wanted = first + PAGE;
    await during("Loading more groups…", refresh());
    cards[first]?.element.querySelector("button").focus();
  }

  const summary = h("p", { class: "quiet", role: "status" }, "Looking for copies…");
  const groups = h("ul", { class: "groups", hidden: true });
  const more = actionButton("More groups", showMore, { hidden: true });
  const none = Object.assign(emptyState("No duplicates", "Resized or recompressed copies of a picture would show up here."), { hidden: true });
  show(root, titles("Duplicates", summary), groups, h("div", { class: "row centre" }, more), none);
  const [dismissed, edited, identical] = await Promise.all([dismissedGroups(refresh, signal), editedVersions(signal), identicalFiles(signal), refresh()]);
  root.append(dismissed, edited, identical);
}
