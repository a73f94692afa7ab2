/** Deleted pictures, to restore or to delete for good. */

import { during, oneAtATime, reported } from "../core/actions.js";
import { call, firstItems, get, idsOf, MOST_IDS, postForAll } from "../core/api.js";
import { emptyState, h, show, titles, update } from "../core/dom.js";
import { counted, day, fileSize } from "../core/words.js";
import { icon, iconButton, labelled } from "../parts/icons.js";
import { pagedList } from "../parts/paged_list.js";
import { isReadOnly } from "../parts/sign_in.js";
import { askToErase, MOST_PREVIEWED, restore, trashedAmong } from "./deleting.js";
import { listOf, selectBox, selection } from "./selection.js";

const PAGE = 100;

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
  let listed = listOf([]);

  /** The sentence takes a focus that was lost, not the next button: a second Enter must do nothing. */
  function keepFocus() {
    const focused = document.activeElement;
    if (focused === document.body || !focused.checkVisibility()) summary.focus({ preventScroll: true });
  }

  const alone = oneAtATime();
  const step = (action) =>
    alone(async () => {
      await reported(action)();
      await refresh();
      keepFocus();
    });

  function row(item) {
    const restoring = h("button", { "aria-label": `Restore ${item.name}`, onclick: step(() => restore([item.id])) }, "Restore");
    return h(
      "li",
      {},
      h("div", { class: "picture" }, h("img", { src: item.thumbnail, alt: "", loading: "lazy" })),
      chosen && selectBox(item, chosen.has(item.id), (extend) => chosen.toggle(listed.find(item.id).index, extend)),
      h("b", {}, item.name),
      h("span", { class: "quiet" }, item.folder),
      h("span", { class: "quiet" }, `${item.width} × ${item.height}, ${fileSize(item.byte_size)}`),
      item.merged_into != null && h("span", { class: "quiet" }, "Merged into a copy"),
      h("span", {}, "Here until ", h("time", { class: "whole", datetime: item.expires_at }, day(item.expires_at))),
      chosen && h("div", { class: "row" }, restoring, iconButton("trash", `Delete ${item.name} for good`, step(() => erase([item])))),
    );
  }

  function onLoad({ items, total }) {
    listed = listOf(items, total);
    update(summary, total > 0 && `${counted(total, "picture")}, in no search. Each is deleted for good after its date.`);
    list.hidden = actions.hidden = !total;
    none.hidden = total > 0;
    if (root.contains(document.activeElement)) keepFocus();
  }

  const buttons = (images) => [
    h("button", { onclick: step(() => restore(idsOf(images()))) }, labelled("undo", "Restore")),
    h("button", { onclick: step(() => erase(images())) }, labelled("trash", "Delete for good")),
  ];
  const everything = async () => (await firstItems("/trash", {}, MOST_IDS)).items;
  const chosen = !isReadOnly() && selection({ root, list: () => listed, everything, remaining: trashedAmong, topics: "activity", buttons, onCleared: keepFocus }, signal);
  const { list, more, refresh } = pagedList({ route: "/trash", page: PAGE, attributes: { class: "trashed", "aria-label": "Deleted pictures" }, row, label: "More pictures", onLoad }, signal);
  const summary = h("p", { class: "quiet", role: "status", tabindex: -1 });
  const actions = h(
    "div",
    { class: "row", hidden: true },
    h("button", { onclick: chosen.all }, "Select all"),
    h("button", { onclick: step(restore) }, icon("undo"), "Restore all"),
    h("button", { onclick: step(empty) }, icon("trash"), "Empty the trash"),
  );
  const none = Object.assign(emptyState("The trash is empty", "Pictures that are deleted on this page stay here for 30 days."), { hidden: true });
  show(root, h("div", { class: "toolbar" }, titles("Trash", summary), chosen && actions), list, h("div", { class: "row centre" }, more), none, chosen.bar);
  await refresh();
}
