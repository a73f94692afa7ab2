/** One query's results without learning and with it, side by side. */

import { get, lensPath, post } from "../core/api.js";
import { emptyState, field, h, select, show } from "../core/dom.js";
import { change, link, redraw } from "../core/router.js";
import { counted, versionName } from "../core/words.js";
import { offerWords } from "../lens/adding_words.js";
import { currentLens, onLensChange, refreshLenses } from "../lens/current.js";
import { filterIn } from "../parts/filters.js";
import { phraseOf, queryInWords } from "./modifiers.js";
import { flush } from "./outbox.js";
import { examplesIn, inRequest, modifiersIn, pictureOf, searchLink, usesWords, wordsOf } from "./query.js";

/** The hits that are not among the others. */
export const onlyIn = (hits, others) => hits.filter((hit) => !others.some((other) => other.id === hit.id));

function column(title, hits, others, word) {
  const own = onlyIn(hits, others);
  const tile = (hit) => {
    const picture = h("img", { src: hit.thumbnail, alt: hit.name });
    const badge = own.includes(hit) && h("span", { class: `badge ${word}` }, word);
    return h("li", { class: "tile" }, h("a", { class: "picture", href: searchLink([hit.id]), title: hit.name }, picture, badge));
  };
  return h("section", { class: "card" }, h("h2", {}, title), h("ol", { class: "ranking" }, hits.map(tile)));
}

function toolbar(examples, modifiers, filter, summary, ...controls) {
  const picture = (example) => h("img", { class: "small-query", src: pictureOf(example), alt: "Picture of the query" });
  return h(
    "div",
    { class: "toolbar" },
    wordsOf(examples) ? h("p", { class: "words" }, h("q", {}, wordsOf(examples))) : examples.slice(0, 4).map(picture),
    phraseOf(modifiers) && h("p", { class: "words" }, phraseOf(modifiers)),
    h("div", { class: "titles" }, h("h1", {}, "Before and after"), h("p", { class: "quiet" }, summary)),
    controls,
    h("a", { class: "button", href: searchLink(examples, { ...modifiers, ...filter }) }, "Back to the search"),
  );
}

const newcomers = (before, after) => onlyIn(after, before).length;

/** A query with words is ranked by the marks on that very query, whichever version the lens has. */
async function compareWords(root, examples, modifiers, filter) {
  await flush();
  const request = { ...inRequest(examples), ...modifiers, lens: currentLens().name, filter };
  const search = async (metric_version) => (await post("/search", { ...request, metric_version })).items;
  const [before, after] = await Promise.all([search(0), search()]);
  const fresh = newcomers(before, after);
  const effect = fresh ? `brought ${counted(fresh, "new picture")} into the top ${after.length}` : "changed the order";
  const isText = wordsOf(examples) && !modifiers.without;
  const summary = after.some((hit, n) => hit.id !== before[n]?.id)
    ? `Your marks on ${isText ? "these words" : "this search"} ${effect}.`
    : `No difference yet. Only saved marks on ${isText ? "these same words change their" : "this same search change its"} results.`;
  const sides = [column("Without your marks", before, after, "gone"), column("With your marks", after, before, "new")];
  show(root, toolbar(examples, modifiers, filter, summary), h("div", { class: "sides" }, sides));
}

export async function compareView(root, parameters, signal) {
  const [examples, filter] = [examplesIn(parameters), filterIn(parameters)];
  const modifiers = modifiersIn(parameters);
  if (usesWords(examples, modifiers)) {
    if (currentLens().searches_words) return compareWords(root, examples, modifiers, filter);
    return offerWords(root, queryInWords(wordsOf(examples), modifiers), signal);
  }
  await flush();
  await refreshLenses();
  const { name: lens, metric_version: active, status } = currentLens();
  onLensChange(() => (currentLens().metric_version !== active || (!active && currentLens().status !== status)) && redraw(), signal);
  const usable = (await get(`${lensPath(lens)}/versions`)).items.filter((v) => v.usable && v.metric_version);
  const numbers = usable.map((version) => version.metric_version);
  const version = [Number(parameters.get("version")), active, numbers.at(-1)].find((n) => numbers.includes(n));
  const top = (...rest) => toolbar(examples, modifiers, filter, ...rest);
  if (!version) {
    if (status !== "ready") return show(root, top(""), h("p", { class: "quiet waiting", role: "status" }, "The lens is learning…"));
    const teach = h("a", { class: "button primary", href: link("teach") }, "Teach it");
    return show(root, top(""), emptyState("This lens has not learned yet", "Mark the results of a few searches, then come back.", teach));
  }
  const search = async (metric_version) => (await post("/search", { ...inRequest(examples), lens, filter, metric_version })).items;
  const [before, after] = await Promise.all([search(0), search(version)]);
  const options = numbers.map((n) => [n, versionName(n) + (n === active ? " (in use)" : "")]);
  const onchange = (event) => change({ version: event.target.value });
  show(
    root,
    top(`Learning brought ${counted(newcomers(before, after), "new picture")} into the top ${after.length}.`, field("After", select(options, version, { id: "version", onchange }))),
    h("div", { class: "sides" }, column("Before learning", before, after, "gone"), column("After learning", after, before, "new")),
  );
}
