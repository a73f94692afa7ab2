/** Groups of resized or recompressed copies, to review, and identical files. */

import { get } from "../core/api.js";
import { ignoreDoubleClicks, oneAtATime } from "../core/clicks.js";
import { emptyState, h, show } from "../core/dom.js";
import { reported } from "../core/notices.js";
import { counted } from "../core/words.js";
import { isReadOnly } from "../parts/sign_in.js";
import { copiesCard } from "./copies.js";
import { identicalFiles } from "./identical.js";

const PAGE = 30;
const ASK_AGAIN_MS = 500;

/** Cards are only ever added, never drawn anew, so that the choices in them last. */
export async function duplicatesView(root, _parameters, signal) {
  const cardOf = new Map();
  const seen = new Set();
  let [total, pending, cursor, wanted] = [0, 0, null, PAGE];
  let hasMore = false;
  let timer;

  function add({ images }) {
    const key = images.map((image) => image.id).sort().join();
    if (seen.has(key) || images.some((image) => cardOf.get(image.id)?.isOpen())) return;
    if (seen.size >= wanted && pending) return void (hasMore = true);
    const card = copiesCard(images, (count) => {
      total -= count;
      draw();
    });
    seen.add(key);
    for (const image of images) cardOf.set(image.id, card);
    groups.append(card.element);
  }

  function draw() {
    const advice = isReadOnly() ? "" : " Choose the one to keep in each.";
    const found = total > 0 ? `${counted(total, "group")} of copies.${advice}` : seen.size && !pending ? "All groups are settled." : "";
    summary.textContent = [found, pending && `Still checking ${counted(pending, "candidate")}…`].filter(Boolean).join(" ");
    groups.hidden = !seen.size;
    more.hidden = !hasMore;
    none.hidden = Boolean(seen.size || pending);
  }

  async function load() {
    clearTimeout(timer);
    let unfinished = false;
    do {
      const page = await get("/duplicates", { limit: PAGE, cursor });
      ({ total, pending, next_cursor: cursor } = page);
      unfinished ||= pending > 0;
      hasMore = Boolean(cursor);
      page.items.forEach(add);
    } while (cursor && seen.size < wanted && !signal.aborted);
    draw();
    // A group that is verified later can belong anywhere in the order.
    if (unfinished) cursor = null;
    if (unfinished && !signal.aborted) timer = setTimeout(loadInTurn, ASK_AGAIN_MS);
  }

  let loading = Promise.resolve();
  const loadInTurn = () => (loading = loading.then(reported(load)));
  const showMore = oneAtATime()(async () => {
    const first = seen.size;
    wanted = first + PAGE;
    await loadInTurn();
    groups.children[first]?.querySelector("button").focus();
  });

  const summary = h("p", { class: "quiet", role: "status" }, "Looking for copies…");
  const groups = h("ul", { class: "groups", hidden: true });
  const more = h("button", { hidden: true, onclick: showMore }, "More groups");
  const none = Object.assign(emptyState("No duplicates", "Resized or recompressed copies of a picture would show up here."), { hidden: true });
  ignoreDoubleClicks(root);
  show(root, h("div", { class: "titles" }, h("h1", {}, "Duplicates"), summary), groups, h("div", { class: "row centre" }, more), none);
  const [identical] = await Promise.all([identicalFiles(), load()]);
  root.append(identical);
}
