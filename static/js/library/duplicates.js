/** Groups of resized or recompressed copies, to review, edited versions, and identical files. */

import { get, imagesWith } from "../core/api.js";
import { ignoreDoubleClicks, oneAtATime } from "../core/clicks.js";
import { emptyState, h, show } from "../core/dom.js";
import { reported } from "../core/notices.js";
import { counted } from "../core/words.js";
import { isReadOnly } from "../parts/sign_in.js";
import { idsOf } from "./bulk.js";
import { copiesCard } from "./copies.js";
import { editedVersions } from "./edits.js";
import { following } from "./following.js";
import { identicalFiles } from "./identical.js";
import { whileWorking } from "./working.js";

const PAGE = 30;
const LONGEST_PAGE = 1000;
const ASK_AGAIN_MS = 500;

/** Cards are only ever added, never drawn anew, so that the choices in them last. */
export async function duplicatesView(root, _parameters, signal) {
  const cards = [];
  const cardOf = new Map();
  let [total, pending, wanted] = [0, 0, PAGE];
  let hasMore = false;
  let timer;

  /** The card that shows all of these images, if one does. */
  const cardWith = (ids) => (ids.every((id) => cardOf.get(id) === cardOf.get(ids[0])) ? cardOf.get(ids[0]) : undefined);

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
    const text = [found, pending && `Still checking ${counted(pending, "candidate")}…`].filter(Boolean).join(" ");
    if (summary.textContent !== text) summary.textContent = text;
    groups.hidden = !cards.length;
    more.hidden = !hasMore;
    none.hidden = Boolean(cards.length || pending);
  }

  /** Lists from the start each time: a group that is verified later can belong anywhere in the order. */
  async function load() {
    clearTimeout(timer);
    const askedAt = performance.now();
    const offered = [];
    let page;
    do {
      page = await get("/duplicates", { limit: Math.min(wanted, LONGEST_PAGE), cursor: page?.next_cursor });
      offered.push(...page.items.map((group) => group.images));
    } while (page.next_cursor && offered.length < wanted && !signal.aborted);
    const existing = new Map((await imagesWith([...cardOf.keys()])).map((image) => [image.id, image]));
    const state = { askedAt, existing, offered: offered.map(idsOf), isComplete: !page.next_cursor && !page.pending };
    for (const card of cards) card.follow(state);
    hasMore = Boolean(page.next_cursor);
    offered.forEach(add);
    // The server offers again what a merge has left as it is, but the user has just settled that.
    total = page.total - state.offered.filter((ids) => cardWith(ids)?.isOpen() === false).length;
    pending = page.pending;
    draw();
    if (pending) timer = setTimeout(reported(refresh), ASK_AGAIN_MS);
  }
  const refresh = following(load, signal);

  const showMore = oneAtATime()(
    reported(async () => {
      const first = cards.length;
      wanted = first + PAGE;
      await whileWorking("Loading more groups…", refresh);
      cards[first]?.element.querySelector("button").focus();
    }),
  );

  const summary = h("p", { class: "quiet", role: "status" }, "Looking for copies…");
  const groups = h("ul", { class: "groups", hidden: true });
  const more = h("button", { hidden: true, onclick: showMore }, "More groups");
  const none = Object.assign(emptyState("No duplicates", "Resized or recompressed copies of a picture would show up here."), { hidden: true });
  ignoreDoubleClicks(root);
  show(root, h("div", { class: "titles" }, h("h1", {}, "Duplicates"), summary), groups, h("div", { class: "row centre" }, more), none);
  const [edited, identical] = await Promise.all([editedVersions(signal), identicalFiles(signal), refresh()]);
  root.append(edited, identical);
}
