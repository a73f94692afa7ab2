/** The trash: moving pictures into it, restoring them, and deleting them for good. Each question shows what goes. */

import { during, notify, offerUndo, oneAtATime, reported } from "../core/actions.js";
import { call, firstItems, get, idsOf, imagesWith, isReadOnly, LONGEST_PAGE, MOST_IDS, post, postForAll } from "../core/api.js";
import { emptyState, h, icon, labelled, show, titles, update } from "../core/dom.js";
import { counted, day, fileSize } from "../core/words.js";
import { ask } from "../parts/dialogs.js";
import { pagedList } from "../parts/paged_list.js";
import { extentOf, fileIdOf, filesInWords, isPicture, kindOf, onePerFile, totalInWords } from "../sources/words.js";
import { listOf, selection } from "./selection.js";

const PAGE = 100;

const MOST_PREVIEWED = 12;

function among(images, ids) {
  const wanted = new Set(ids);
  return images.filter(({ id }) => wanted.has(id));
}

/** The entries of the trash with these ids. */
async function trashedAmong(ids) {
  const wanted = new Set(ids);
  const found = [];
  for (let page; wanted.size && page?.next_cursor !== null; ) {
    page = await get("/trash", { limit: LONGEST_PAGE, cursor: page?.next_cursor });
    found.push(...page.items.filter((item) => wanted.delete(item.id)));
  }
  return found;
}

/** Such as `Whole video, 12 shots`. */
const wholeFile = (image) => image.source && h("span", { class: "whole-file" }, `Whole ${kindOf(image)}, `, h("b", { class: "whole" }, extentOf(image.source)));

/** `images` are the first of the `total` files that go, and `texts` tell what that means. */
function askToDelete({ images, total, texts, ...question }) {
  const shown = images.slice(0, MOST_PREVIEWED);
  const tile = (image) => h("li", { title: image.name }, h("div", { class: "picture" }, h("img", { src: image.thumbnail, alt: "" })), h("div", {}, h("span", {}, image.name), wholeFile(image)));
  const whole = !images.every(isPicture) && "A video or a document goes as a whole file, with all its shots or pages.";
  const sentences = [total > shown.length && `And ${counted(total - shown.length, "more", "more")}.`, whole, ...texts].filter(Boolean);
  const content = [h("ul", { class: "going", tabindex: 0, "aria-label": "What goes" }, shown.map(tile)), sentences.map((text) => h("p", {}, text))];
  return ask({ ...question, content, working: "Deleting…", dangerous: true });
}

/** Moves the files of the images to the trash if the user agrees, and offers to undo that. Resolves with whether they went. */
export async function askToTrash(chosen) {
  // The trash knows a file by its first image.
  const images = onePerFile(chosen).map((image) => ({ ...image, id: fileIdOf(image) }));
  const text = "What you delete stays in the trash for 30 days, and can be restored with its tags, fields and marks. Files in imported folders stay on disk.";
  const warning = "If a missing file returns, as with its drive, it comes back: from the trash with its tags and marks, or later as a new one.";
  const [total, texts] = [images.length, [text, images.some((image) => image.missing) && warning]];
  const named = (files) => (images.some((image) => image.partner) ? counted(files.length, "file") : filesInWords(files));
  const moved = await askToDelete({ images, total, texts, title: `Delete ${named(images)}?`, confirm: "Delete", act: async () => (await postForAll("/trash", idsOf(images), imagesWith)).ids });
  const gone = among(images, moved || []);
  if (gone.length) offerUndo(`Moved ${named(gone)} to the trash.`, () => restore(gone));
  else if (moved) notify("That was already deleted elsewhere.");
  return Boolean(moved);
}

/** `images` are the first of the `total` that `act` erases. */
function askToErase(images, total, act) {
  const texts = ["This cannot be undone. Their tags, fields and marks go too, and uploaded files are erased. Files in imported folders stay on disk."];
  return askToDelete({ images, total, texts, title: `Delete ${totalInWords(images, total)} for good?`, confirm: "Delete for good", act });
}

export const restoreImages = async (ids) => (await postForAll("/trash/restore", ids, trashedAmong)).ids;

/** Brings back those of the files that are still in the trash, and says which they were. */
async function restore(files) {
  const back = among(files, await during("Restoring…", restoreImages(idsOf(files))));
  const others = back.length < files.length ? ` ${counted(files.length - back.length, "was", "were")} no longer in the trash.` : "";
  notify(`Restored ${filesInWords(back)}.${others}`);
}

/** `first` are the first entries of the trash. */
async function restoreAll(first) {
  const { restored } = await during("Restoring…", post("/trash/restore-all"));
  notify(`Restored ${totalInWords(first, restored)}.`);
}

const erase = (items) => askToErase(items, items.length, () => postForAll("/trash/delete", idsOf(items), trashedAmong));

async function empty() {
  const look = () => get("/trash", { limit: MOST_PREVIEWED });
  const state = ({ total, items }) => [total, idsOf(items)].join();
  const shown = await during("Looking in the trash…", look());
  if (!shown.total) return;
  await askToErase(shown.items, shown.total, async () => {
    // What was deleted elsewhere while the question was open must not go unseen.
    if (state(await look()) !== state(shown)) throw new Error("The trash has changed meanwhile, so nothing was deleted. Cancel, and look again.");
    await call("DELETE", "/trash");
  });
}

export async function trashView(root, _parameters, signal) {
  let loaded = [];
  let listed = listOf(loaded);

  /** The sentence takes a focus that was lost, not the next button: a second Enter must do nothing. */
  function keepFocus() {
    const focused = document.activeElement;
    if (focused === document.body || !focused.checkVisibility()) summary.focus({ preventScroll: true });
  }

  const thenRefreshing = (action) => async () => {
    await reported(action)();
    await refresh();
    keepFocus();
  };
  const alone = oneAtATime();
  const step = (action) => alone(thenRefreshing(action));
  // It looks in the trash itself, so it need not wait for the list, as a step on its rows must.
  const emptying = reported(thenRefreshing(oneAtATime()(empty)));

  function row(item) {
    const restoring = h("button", { "aria-label": `Restore ${item.name}`, onclick: step(() => restore([item])) }, "Restore");
    return h(
      "li",
      {},
      h("div", { class: "picture" }, h("img", { src: item.thumbnail, alt: "", loading: "lazy" })),
      chosen?.box(item, () => listed.find(item.id).index),
      h("b", {}, item.name),
      wholeFile(item),
      h("span", { class: "quiet" }, item.folder),
      h("span", { class: "quiet" }, `${item.width} × ${item.height}, ${fileSize(item.byte_size)}`),
      item.merged_into_path && h("span", {}, "Merged into ", h("b", {}, item.merged_into_path)),
      h("span", {}, "Here until ", h("time", { class: "whole", datetime: item.expires_at }, day(item.expires_at))),
      chosen && h("div", { class: "row" }, restoring, h("button", { "aria-label": `Delete ${item.name} for good`, onclick: step(() => erase([item])) }, "Delete")),
    );
  }

  function onLoad({ items, total }) {
    [loaded, listed] = [items, listOf(items, total)];
    update(summary, total > 0 && `${totalInWords(items, total)}, in no search. Each is deleted for good after its date.`);
    list.hidden = actions.hidden = !total;
    none.hidden = total > 0;
    if (root.contains(document.activeElement)) keepFocus();
  }

  const buttons = (images) => [
    h("button", { onclick: step(() => restore(images())) }, labelled("undo", "Restore")),
    h("button", { onclick: step(() => erase(images())) }, labelled("trash", "Delete for good")),
  ];
  const everything = async () => (await firstItems("/trash", {}, MOST_IDS)).items;
  const chosen = isReadOnly() ? null : selection({ root, list: () => listed, everything, remaining: trashedAmong, topics: "activity", buttons, onCleared: keepFocus }, signal);
  const { list, more, refresh } = pagedList({ route: "/trash", page: PAGE, attributes: { class: "trashed", "aria-label": "Deleted pictures" }, row, label: "More pictures", onLoad }, signal);
  const summary = h("p", { class: "quiet", role: "status", tabindex: -1 });
  const actions = h(
    "div",
    { class: "row", hidden: true },
    h("button", { onclick: chosen?.all }, "Select all"),
    h("button", { onclick: step(() => restoreAll(loaded)) }, icon("undo"), "Restore all"),
    h("button", { onclick: emptying }, icon("trash"), "Empty the trash"),
  );
  const none = Object.assign(emptyState("The trash is empty", "Pictures that are deleted on this page stay here for 30 days."), { hidden: true });
  show(root, h("div", { class: "toolbar" }, titles("Trash", summary), chosen && actions), list, h("div", { class: "row centre" }, more), none, chosen?.bar);
  await refresh();
}
