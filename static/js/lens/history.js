/** A lens's searches with marks or with clicks, newest first. Each can be withdrawn, and each mark corrected. */

import { reported } from "../core/actions.js";
import { call, exampleUrl, get, imagesWith, imageUrl, isReadOnly } from "../core/api.js";
import { h, icon, iconButton, show } from "../core/dom.js";
import { counted, moment } from "../core/words.js";
import { ask } from "../parts/dialogs.js";
import { pagedList } from "../parts/paged_list.js";
import { openViewer } from "../parts/viewer.js";
import { thingLink } from "../regions/address.js";
import { outlineOn, withOutline } from "../regions/boxes.js";
import { flush, saveMarks, verdictsIn } from "../search/outbox.js";
import { markedQuery, modifiersOf, phraseOf, queryInWords, searchLink } from "../search/query.js";
import { verdictButtons } from "../search/results.js";
import { rememberRemoved } from "../search/session.js";
import { nameOf } from "../sources/words.js";

const PAGE = 10;
const FIRST_SHOWN = 12;

const examplesOf = ({ text, image_id, query_id }) => [text ? { text } : (image_id ?? query_id)];
const linkOf = (entry) => (entry.inside ? thingLink(entry.query_id) : searchLink(examplesOf(entry), modifiersOf(entry)));

/** Opens the viewer on an entry's marked pictures, with the buttons that correct them. */
async function enlarge(entry, id) {
  const verdicts = verdictsIn(entry);
  const images = await imagesWith([...verdicts.keys()]);
  if (!images.some((image) => image.id === id)) throw new Error("This picture has been deleted.");
  const correct = (image) => (verdict) => {
    verdicts.set(image.id, verdict);
    saveMarks(markedQuery(entry.lens, examplesOf(entry), modifiersOf(entry)), [[image.id, verdict, entry.boxes[image.id]]]);
  };
  const buttons = (image) => !isReadOnly() && verdictButtons(nameOf(image), () => verdicts.get(image.id), correct(image), true);
  const last = await openViewer(images, images.findIndex((image) => image.id === id), undefined, buttons, { boxOf: (image) => entry.boxes[image.id] });
  document.getElementById(`mark-${entry.id}-${images[last].id}`)?.focus();
}

function marked(entry, word, picture, unfolded) {
  const ids = word === "right" ? entry.relevant : entry.irrelevant;
  const thumbnail = (id, n) =>
    h("button", { id: `mark-${entry.id}-${id}`, class: "mark", "aria-label": `Enlarge ${word} picture ${n + 1}`, onclick: reported(() => enlarge(entry, id)) }, withOutline(h("img", { src: imageUrl(id), alt: "", loading: "lazy" }), entry.boxes[id]));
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

function clicked({ clicked: ids, chosen, shown }) {
  const words = ids.length ? [`${ids.length} of ${shown.length} clicked`, chosen.length > 0 && `, ${chosen.length} chosen`] : `No click among ${counted(shown.length, "result")}`;
  const thumbnail = (id, n) => h("span", { class: "mark" }, h("img", { src: imageUrl(id), alt: `Clicked picture ${n + 1}`, loading: "lazy" }));
  return h("div", { class: "marked" }, h("b", {}, words), ids.slice(0, FIRST_SHOWN).map(thumbnail), ids.length > FIRST_SHOWN && h("span", {}, `+${ids.length - FIRST_SHOWN}`));
}

/** All that goes with an entry. A program may have sent marks and clicks as one. */
function contentOf({ relevant, irrelevant, clicked }) {
  const marks = relevant.length + irrelevant.length > 0 && `${relevant.length} right and ${irrelevant.length} wrong`;
  return [marks, clicked && counted(clicked.length, "click")].filter(Boolean).join(", and ");
}

/** `things` has the promise of each thing's stored query, since the rows are made again with every change. */
function queryOf(entry, things) {
  if (entry.text) return h("span", { class: "small-query" }, icon("search"));
  const source = entry.image_id ? imageUrl(entry.image_id) : exampleUrl(entry.query_id);
  const picture = h("img", { class: "small-query", src: source, alt: "Search with this query again", loading: "lazy" });
  const anchor = h("a", { href: linkOf(entry), class: entry.inside && "thing-query" }, picture);
  if (entry.inside && !things.has(entry.query_id)) things.set(entry.query_id, get(`/queries/${entry.query_id}`).catch(() => null));
  const outline = (query) => query && anchor.append(outlineOn(picture, query.examples[0].box));
  picture.addEventListener("load", () => things.get(entry.query_id)?.then(outline), { once: true });
  return anchor;
}

function entryOf(entry, kind, unfolded, things) {
  async function withdraw() {
    await flush();
    await call("DELETE", `/feedback/${entry.id}`);
    if (entry.clicked && entry.key) rememberRemoved(entry.key);
  }
  const warning = `${contentOf(entry)}. ${entry.inside ? "The search for this thing forgets them." : "The lens forgets them the next time it learns."}`;
  const remove = () => ask({ title: `Remove these ${kind}?`, content: h("p", {}, warning), confirm: "Remove", dangerous: true, act: withdraw });
  const asked = entry.inside ? "A thing inside pictures" : entry.text ? queryInWords(entry.text, entry) : phraseOf(entry);
  const words = asked && h("a", { class: "asked", href: linkOf(entry) }, asked);
  return h(
    "li",
    {},
    queryOf(entry, things),
    h("div", { class: "when" }, words, h("p", { class: "quiet" }, h("time", { datetime: entry.updated_at }, moment(entry.updated_at)))),
    !isReadOnly() && iconButton("trash", `Remove these ${kind}`, remove),
    h("div", { class: "verdict-rows" }, kind === "clicks" ? clicked(entry) : [marked(entry, "right", "right", unfolded), marked(entry, "wrong", "close", unfolded)]),
  );
}

/** `kind` is "marks" or "clicks". */
export async function feedbackHistory(lens, kind, signal) {
  const none = h("p", { class: "quiet" }, kind === "marks" ? "No search has been marked yet." : `None yet.${isReadOnly() ? "" : " A result that you enlarge, search with or download counts as a click."}`);
  const [unfolded, things] = [new Set(), new Map()];
  const onLoad = ({ total }) => void (none.hidden = total > 0);
  const options = { route: "/feedback", parameters: { lens, kind }, page: PAGE, attributes: { class: kind === "marks" ? "history" : "click-history" } };
  const { list, more, refresh } = pagedList({ ...options, row: (entry) => entryOf(entry, kind, unfolded, things), label: `Show earlier ${kind}`, onLoad }, signal);
  await refresh();
  return [list, none, more];
}
