/** What learning changes for one query: its results without and with it, side by side or in a message. */

import { notify } from "../core/actions.js";
import { get, isReadOnly, lensPath, post } from "../core/api.js";
import { onChange } from "../core/changes.js";
import { emptyState, field, h, select, show, titles } from "../core/dom.js";
import { change, here, libraryLink, link, redraw } from "../core/router.js";
import { counted, versionName } from "../core/words.js";
import { currentLens, refreshLenses } from "../lens/current.js";
import { offerWords } from "../lens/networks.js";
import { rollbackNote } from "../lens/versions.js";
import { oneTileEach } from "../library/partners.js";
import { filterIn } from "../parts/filters.js";
import { onceDescribed } from "../parts/progress.js";
import { placeBadge } from "../sources/tiles.js";
import { nameOf } from "../sources/words.js";
import { flush } from "./outbox.js";
import { checkedExamplesIn, examplesIn, imagesAmong, inRequest, modifiersIn, phraseOf, pictureOf, queryInWords, searchLink, usesWords, wordsOf } from "./query.js";

const MOST_ANNOUNCED = 3;

/** A link to “Before and after” from a search or from Teach. It takes the whole address along, so that the way back leads to the same place. */
export function compareLink(attributes, ...content) {
  const from = here();
  const href = ({ view, all } = here()) => link("compare", view === from.view ? { ...all, from: view === "teach" ? view : null } : from.all);
  // Marks change the address after the link is made.
  return h("a", { href: href(), onclick: ({ currentTarget }) => (currentTarget.href = href()), ...attributes }, content);
}

function wayBack() {
  const { all, parameters } = here();
  const [view, label] = parameters.get("from") === "teach" ? ["teach", "Back to Teach"] : ["search", "Back to the search"];
  return h("a", { class: "button", href: link(view, { ...all, from: null, version: null }) }, label);
}

/** The hits that are not among the others. */
const onlyIn = (hits, others) => hits.filter((hit) => !others.some((other) => other.id === hit.id));

/** The query's results without learning, and with the version, or else the one in use. */
function beforeAndAfter({ examples, modifiers, filter }, version) {
  const search = async (metric_version) => oneTileEach((await post("/search", { ...inRequest(examples), ...modifiers, lens: currentLens().name, filter, metric_version, one_per_source: !filter.source })).items, examples);
  return Promise.all([search(0), search(version)]);
}

const queryIn = (parameters) => ({ examples: examplesIn(parameters), modifiers: modifiersIn(parameters), filter: filterIn(parameters) });

function column(title, hits, others, word) {
  const own = onlyIn(hits, others);
  const tile = (hit) => {
    const picture = h("img", { src: hit.thumbnail, alt: nameOf(hit) });
    const badge = own.includes(hit) && h("span", { class: `badge ${word}` }, word);
    return h("li", { class: "tile" }, h("a", { class: "picture", href: searchLink([hit.id]), title: nameOf(hit) }, picture, badge, placeBadge(hit)));
  };
  return h("section", { class: "card" }, h("h2", {}, title), h("ol", { class: "ranking" }, hits.map(tile)));
}

const sides = (before, after, left, right) => h("div", { class: "sides" }, column(left, before, after, "gone"), column(right, after, before, "new"));

function toolbar({ examples, modifiers, images }, summary, ...controls) {
  const picture = (example) => h("div", { class: "small-queries" }, h("img", { class: "small-query", src: pictureOf(example), alt: "Picture of the query" }), placeBadge(images.get(example)));
  return h(
    "div",
    { class: "toolbar" },
    wordsOf(examples) ? h("p", { class: "words" }, h("q", {}, wordsOf(examples))) : examples.slice(0, 4).map(picture),
    phraseOf(modifiers) && h("p", { class: "words" }, phraseOf(modifiers)),
    titles("Before and after", h("p", { class: "quiet" }, summary)),
    controls,
    wayBack(),
  );
}

/** A query with words is ranked by the marks on that very query, whichever version the lens has. */
async function compareWords(root, query, signal) {
  const [before, after] = await onceDescribed(root, () => beforeAndAfter(query), signal);
  const fresh = onlyIn(after, before).length;
  const effect = fresh ? `brought ${counted(fresh, "new picture")} into the top ${after.length}` : "changed the order";
  const isText = wordsOf(query.examples) && !query.modifiers.without;
  const summary = after.some((hit, n) => hit.id !== before[n]?.id)
    ? `Your marks on ${isText ? "these words" : "this search"} ${effect}.`
    : `No difference yet. Only saved marks on ${isText ? "these same words change their" : "this same search change its"} results.`;
  show(root, toolbar(query, summary), sides(before, after, "Without your marks", "With your marks"));
}

export async function compareView(root, parameters, signal) {
  if (!checkedExamplesIn(parameters).length) {
    return show(root, h("h1", {}, "Before and after"), emptyState("No search to compare", "Search with a picture first, and choose “Before and after” there.", libraryLink()));
  }
  const query = { ...queryIn(parameters), images: await imagesAmong(examplesIn(parameters)) };
  await flush();
  if (usesWords(query.examples, query.modifiers)) {
    return currentLens().searches_words ? compareWords(root, query, signal) : offerWords(root, queryInWords(wordsOf(query.examples), query.modifiers), signal);
  }
  await refreshLenses();
  const { name: lens, metric_version: active, status, pinned } = currentLens();
  onChange("lenses", () => (currentLens().metric_version !== active || currentLens().pinned !== pinned || (!active && currentLens().status !== status)) && redraw(), signal);
  const usable = (await get(`${lensPath(lens)}/versions`)).items.filter((v) => v.usable && v.metric_version);
  const numbers = usable.map((version) => version.metric_version);
  const version = [Number(parameters.get("version")), active, numbers.at(-1)].find((n) => numbers.includes(n));
  if (!version) {
    if (status !== "ready") return show(root, toolbar(query, ""), h("p", { class: "quiet waiting", role: "status" }, "The lens is learning…"));
    const advice = isReadOnly() ? ["Someone who may change this library can teach it."] : ["Mark the results of a few searches, then come back.", h("a", { class: "button primary", href: link("teach") }, "Teach it")];
    return show(root, toolbar(query, ""), emptyState("This lens has not learned yet", ...advice));
  }
  const [before, after] = await onceDescribed(root, () => beforeAndAfter(query, version), signal);
  const options = numbers.map((n) => [n, versionName(n) + (n === active ? " (in use)" : "")]);
  const onchange = (event) => change({ version: event.target.value, list: parameters.get("list") });
  const effect = `${counted(onlyIn(after, before).length, "new picture")} into the top ${after.length}.`;
  show(
    root,
    toolbar(query, version === active ? `Learning brought ${effect}` : `Version ${version} would bring ${effect}`, field("After", select(options, version, { id: "version", onchange }))),
    rollbackNote(currentLens()),
    parameters.get("aspect") ? h("p", { class: "banner" }, "Both sides go by overall likeness. Learning does not change a search by the aspects that you chose.") : null,
    sides(before, after, `Before learning${active ? "" : " (in use)"}`, `After learning${version === active ? "" : " (not in use)"}`),
  );
}

/** Tells that the lens has learned, with the pictures that this takes from the query in view and brings to it. */
export async function announceLearning() {
  const { view, parameters } = here();
  if (view === "compare") return;
  const query = queryIn(parameters);
  const hasQuery = ["search", "teach"].includes(view) && query.examples.length > 0 && !usesWords(query.examples, query.modifiers);
  const more = hasQuery ? compareLink({}, "See how") : view !== "lens" && h("a", { href: link("lens") }, "See how");
  const notice = notify("The lens has learned from your marks.", more, 15);
  if (!hasQuery) return;
  const [before, after] = await beforeAndAfter(query).catch(() => [[], []]);
  const side = (title, hits) => h("figure", {}, h("figcaption", {}, title), hits.slice(0, MOST_ANNOUNCED).map((hit) => h("img", { src: hit.thumbnail, alt: nameOf(hit) })));
  if (onlyIn(after, before).length) notice.append(h("div", { class: "gain" }, side("Before", onlyIn(before, after)), side("After", onlyIn(after, before))));
}
