/** The searches that the user has judged, newest first. Each mark can be enlarged and corrected. */

import { call, exampleUrl, get, imagesWith, imageUrl } from "../core/api.js";
import { onChange } from "../core/changes.js";
import { h, show } from "../core/dom.js";
import { reported } from "../core/notices.js";
import { moment } from "../core/words.js";
import { ask } from "../parts/dialogs.js";
import { icon, iconButton } from "../parts/icons.js";
import { isReadOnly } from "../parts/sign_in.js";
import { openViewer } from "../parts/viewer.js";
import { phraseOf, queryInWords } from "../search/modifiers.js";
import { flush, save } from "../search/outbox.js";
import { markedQuery, modifiersOf, searchLink } from "../search/query.js";
import { verdictButtons } from "../search/verdicts.js";
import { onLensChange } from "./current.js";

const PAGE = 10;
const FIRST_SHOWN = 12;

const examplesOf = ({ text, image_id, query_id }) => [text ? { text } : (image_id ?? query_id)];
const linkOf = (entry) => searchLink(examplesOf(entry), modifiersOf(entry));

/** Opens the viewer on an entry's marked pictures, with the buttons that correct them. */
async function enlarge(entry, id) {
  const verdicts = new Map([...entry.relevant.map((one) => [one, true]), ...entry.irrelevant.map((one) => [one, false])]);
  const images = await imagesWith([...verdicts.keys()]);
  if (!images.some((image) => image.id === id)) throw new Error("This picture has been deleted.");
  const correct = (image) => (verdict) => {
    verdicts.set(image.id, verdict);
    save(markedQuery(entry.lens, examplesOf(entry), modifiersOf(entry)), [[image.id, verdict]]);
  };
  const buttons = (image) => !isReadOnly() && verdictButtons(image.name, () => verdicts.get(image.id), correct(image));
  const last = await openViewer((n) => images[n], images.length, images.findIndex((image) => image.id === id), undefined, buttons);
  document.getElementById(`mark-${entry.id}-${images[last].id}`)?.focus();
}

function marked(entry, word, picture, unfolded) {
  const ids = word === "right" ? entry.relevant : entry.irrelevant;
  const thumbnail = (id, n) =>
    h("button", { id: `mark-${entry.id}-${id}`, class: "mark", "aria-label": `Enlarge ${word} picture ${n + 1}`, onclick: reported(() => enlarge(entry, id)) }, h("img", { src: imageUrl(id), alt: "", loading: "lazy" }));
  const row = h("div", { class: "marked" });
  const unfold = () => {
    unfolded.add(entry.id + word);
    draw().querySelectorAll(".mark")[FIRST_SHOWN].focus();
  };
  const draw = () => {
    const shown = unfolded.has(entry.id + word) ? ids : ids.slice(0, FIRST_SHOWN);
    const rest = shown.length < ids.length && h("button", { "aria-label": `Show all ${ids.length} ${word} pictures`, onclick: unfold }, `+${ids.length - shown.length}`);
    return show(row, h("b", { class: word }, icon(picture), `${ids.length} ${word}`), shown.map(thumbnail), rest);
  };
  return ids.length > 0 && draw();
}

function queryOf(entry) {
  if (entry.text) return h("span", { class: "small-query" }, icon("search"));
  const source = entry.image_id ? imageUrl(entry.image_id) : exampleUrl(entry.query_id);
  return h("a", { href: linkOf(entry) }, h("img", { class: "small-query", src: source, alt: "Search with this query again", loading: "lazy" }));
}

function entryOf(entry, list, unfolded) {
  const remove = reported(async () => {
    const removed = await ask({
      title: "Remove these marks?",
      content: h("p", {}, `${entry.relevant.length} right and ${entry.irrelevant.length} wrong. The lens forgets them the next time it learns.`),
      confirm: "Remove",
      dangerous: true,
      act: () => flush().then(() => call("DELETE", `/feedback/${entry.id}`)),
    });
    if (removed) list.focus({ preventScroll: true });
  });
  const asked = entry.text ? queryInWords(entry.text, entry) : phraseOf(entry);
  const words = asked && h("a", { class: "asked", href: linkOf(entry) }, asked);
  return h(
    "li",
    {},
    queryOf(entry),
    h("div", { class: "when" }, words, h("p", { class: "quiet" }, moment(entry.updated_at))),
    !isReadOnly() && iconButton("trash", "Remove these marks", remove),
    h("div", { class: "verdict-rows" }, marked(entry, "right", "right", unfolded), marked(entry, "wrong", "close", unfolded)),
  );
}

export async function feedbackHistory(lens, signal) {
  const list = h("ul", { class: "history", tabindex: -1 });
  const none = h("p", { class: "quiet" }, "No search has been marked yet.");
  const unfolded = new Set();
  let items = new Map();
  let [pages, turn] = [1, 0];

  async function load() {
    const own = ++turn;
    const entries = [];
    let cursor;
    do {
      const page = await get("/feedback", { lens, limit: PAGE, cursor });
      entries.push(...page.items);
      cursor = page.next_cursor;
    } while (cursor && entries.length < pages * PAGE);
    if (own !== turn) return;
    [more.hidden, none.hidden] = [!cursor, entries.length > 0];
    const keys = entries.map((entry) => JSON.stringify(entry));
    if (keys.join() === [...items.keys()].join()) return;
    const focused = list.contains(document.activeElement) && document.activeElement.id;
    items = new Map(entries.map((entry, n) => [keys[n], items.get(keys[n]) ?? entryOf(entry, list, unfolded)]));
    show(list, [...items.values()]);
    if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  }
  const showEarlier = () => {
    pages = Math.ceil(items.size / PAGE) + 1;
    return load();
  };
  const more = h("button", { onclick: reported(showEarlier) }, "Show earlier marks");
  await flush();
  await load();
  const follow = () => load().catch(() => {});
  onChange("marks", follow, signal);
  onLensChange(follow, signal);
  return [list, none, more];
}
