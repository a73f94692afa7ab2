/** Deleted pictures, to restore or to delete for good. */

import { call, get, post } from "../core/api.js";
import { ignoreDoubleClicks, oneAtATime } from "../core/clicks.js";
import { emptyState, h, show } from "../core/dom.js";
import { notify, reported } from "../core/notices.js";
import { counted, day, fileSize } from "../core/words.js";
import { icon, iconButton } from "../parts/icons.js";
import { isReadOnly } from "../parts/sign_in.js";
import { askToErase, MOST_PREVIEWED } from "./deleting.js";

const PAGE = 100;

const idsOf = (items) => items.map((item) => item.id);
const tellRestored = (count) => notify(`Restored ${counted(count, "picture")}.`);

async function restore(items) {
  await post("/trash/restore", { ids: idsOf(items) });
  tellRestored(items.length);
}

async function restoreAll() {
  let count = 0;
  for (let items; (items = (await get("/trash", { limit: PAGE })).items).length; count += items.length) {
    await post("/trash/restore", { ids: idsOf(items) });
  }
  tellRestored(count);
}

const erase = (items) => askToErase(items, items.length, () => post("/trash/delete", { ids: idsOf(items) }));

async function empty() {
  const look = () => get("/trash", { limit: MOST_PREVIEWED });
  const state = ({ total, items }) => [total, idsOf(items)].join();
  const shown = await look();
  if (!shown.total) return;
  await askToErase(shown.items, shown.total, async () => {
    // What was deleted elsewhere while the question was open must not go unseen.
    if (state(await look()) !== state(shown)) throw new Error("The trash has changed meanwhile, so nothing was deleted. Cancel, and look again.");
    await call("DELETE", "/trash");
  });
}

export async function trashView(root) {
  const chosen = new Set();
  let [items, total, cursor] = [[], 0, null];

  async function loadPage() {
    const page = await get("/trash", { limit: PAGE, cursor });
    ({ total, next_cursor: cursor } = page);
    items.push(...page.items);
    return page.items;
  }

  /** Fetches as many as were shown. The selection lasts. */
  async function reload() {
    const wanted = items.length;
    [items, cursor] = [[], null];
    do await loadPage();
    while (cursor && items.length < wanted);
    show(list, items.map(tile));
    draw();
  }

  const alone = oneAtATime();
  const step = (action) =>
    alone(async () => {
      await reported(action)();
      await reported(reload)();
      if (!root.contains(document.activeElement) || document.activeElement.closest("[hidden]")) summary.focus({ preventScroll: true });
    });
  const showMore = alone(
    reported(async () => {
      list.append(...(await loadPage()).map(tile));
      draw();
    }),
  );

  function tile(item) {
    const onchange = (event) => {
      if (event.target.checked) chosen.add(item.id);
      else chosen.delete(item.id);
      draw();
    };
    return h(
      "li",
      {},
      h("div", { class: "picture" }, h("img", { src: item.thumbnail, alt: "", loading: "lazy" })),
      !isReadOnly() && h("input", { type: "checkbox", class: "select", checked: chosen.has(item.id), "aria-label": `Select ${item.name}`, onchange }),
      h("b", {}, item.name),
      h("span", { class: "quiet" }, item.folder),
      h("span", { class: "quiet" }, `${item.width} × ${item.height}, ${fileSize(item.byte_size)}`),
      item.merged_into != null && h("span", { class: "quiet" }, "Merged into a copy"),
      h("span", {}, `Here until ${day(item.expires_at)}`),
      !isReadOnly() &&
        h(
          "div",
          { class: "row" },
          h("button", { "aria-label": `Restore ${item.name}`, onclick: step(() => restore([item])) }, "Restore"),
          iconButton("trash", `Delete ${item.name} for good`, step(() => erase([item]))),
        ),
    );
  }

  const selected = () => items.filter((item) => chosen.has(item.id));

  function clear() {
    chosen.clear();
    for (const box of list.querySelectorAll("input")) box.checked = false;
    draw();
  }

  function draw() {
    const ids = idsOf(selected());
    chosen.clear();
    for (const id of ids) chosen.add(id);
    summary.textContent = total ? `${counted(total, "picture")}, in no search. Each is deleted for good after its date.` : "";
    count.textContent = `${chosen.size.toLocaleString("en")} selected`;
    bar.hidden = !chosen.size;
    list.hidden = actions.hidden = !total;
    none.hidden = total > 0;
    more.hidden = !cursor;
  }

  const summary = h("p", { class: "quiet", role: "status", tabindex: -1 });
  const actions = h(
    "div",
    { class: "row", hidden: true },
    h("button", { onclick: step(restoreAll) }, icon("undo"), "Restore all"),
    h("button", { onclick: step(empty) }, icon("trash"), "Empty the trash"),
  );
  const list = h("ul", { class: "trashed", "aria-label": "Deleted pictures" });
  const more = h("button", { hidden: true, onclick: showMore }, "More pictures");
  const none = Object.assign(emptyState("The trash is empty", "Pictures that are deleted on this page stay here for 30 days."), { hidden: true });
  const count = h("b", { role: "status" });
  const bar = h(
    "div",
    { class: "selection", role: "group", "aria-label": "Selection", hidden: true },
    iconButton("close", "Clear the selection", clear),
    count,
    h("button", { onclick: step(() => restore(selected())) }, icon("undo"), h("span", { class: "wide" }, "Restore")),
    h("button", { onclick: step(() => erase(selected())) }, icon("trash"), h("span", { class: "wide" }, "Delete for good")),
  );
  ignoreDoubleClicks(root);
  const toolbar = h("div", { class: "toolbar" }, h("div", { class: "titles" }, h("h1", {}, "Trash"), summary), !isReadOnly() && actions);
  show(root, toolbar, list, h("div", { class: "row centre" }, more), none, !isReadOnly() && bar);
  await reload();
}
