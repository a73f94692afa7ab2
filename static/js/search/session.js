/**
 * One search: its results and the way back. The server has its marks. Once the user works on the results, the
 * address holds their list, since marks and learning would make the same search find another.
 */

import { byId, call, get, idsOf, imagesWith, isReadOnly, lensPath, post, stillThere } from "../core/api.js";
import { tell } from "../core/changes.js";
import { lasting, randomKey } from "../core/memory.js";
import { go, here, record } from "../core/router.js";
import { follow, libraryFacts } from "../core/sync.js";
import { currentLens } from "../lens/current.js";
import { fileIds, oneTileEach } from "../library/partners.js";
import { ASPECTS, byName, namesIn } from "../parts/aspects.js";
import { packed, unpacked } from "../regions/boxes.js";
import { MarkedList } from "./marks.js";
import { SORTS } from "./order.js";
import { flush } from "./outbox.js";
import { basisOf, hasNewcomer, lensChangeSince } from "./outdated.js";
import { addressWith, inRequest, markedQuery, named, storedQuery, usesWords, wordsOf } from "./query.js";

const PAGE = 20;
// A cut-off asks for all that is close enough, so more comes at once.
const CUT_OFF_PAGE = 100;
const TEACH_PAGE = 12;
const MOST_REMOVED = 200;
// Half of the values that a `where` may hold.
const MOST_FILTERED_OUT = 500;

/** The keys of the click records that the user removed. Pages in the browser's history still hold their clicks. */
const removedClicks = () => lasting.read("removed-clicks") ?? [];

export const rememberRemoved = (key) => lasting.write("removed-clicks", [...removedClicks(), key].slice(-MOST_REMOVED));

const inPercent = (share) => Math.round(100 * share);

/** A percentage for each aspect in turn, such as `-60--40`. The place of one that is absent stays empty. */
const writtenAspects = (shares) => ASPECTS.map((name) => `-${shares?.[name] === undefined ? "" : inPercent(shares[name])}`).join("").replace(/-+$/, "");

const restoredAspects = (percents) => byName(ASPECTS.filter((_, n) => percents[n]), (name) => percents[ASPECTS.indexOf(name)] / 100);

const writtenSighting = ({ box, verified }) => (box ? `_${packed(box)}${verified ? "v" : ""}` : "");

const restoredSighting = (text) => text && { box: unpacked(text), verified: text.length > 12 };

/**
 * Writes a list as `v3.31-41.7-39`: the version that ranked it, and each result's id and closeness. Each is followed by
 * its aspects, or by `_` and its box, with a `v` if that is verified. `.end` says that there are no more.
 */
function written({ version, mix, hits, hasMore }) {
  const results = hits.map((hit) => `${hit.id}-${inPercent(hit.closeness ?? 0)}${writtenAspects(hit.aspects)}${writtenSighting(hit)}`);
  return [`v${version}${writtenAspects(mix)}`, ...results].join(".") + (hasMore ? "" : ".end");
}

async function restored(text) {
  const [, listed, end] = text?.match(/^v(\d{1,9}(?:-\d{0,3}){0,4}(?:\.\d{1,15}-\d{1,3}(?:-\d{0,3}){0,4}(?:_[\da-z]{12}v?)?)+)(\.end)?$/) ?? [];
  if (!listed) return null;
  const [[[version, ...mix]], ...results] = listed.split(".").map((part) => part.split("_")).map(([numbers, sighting]) => [numbers.split("-"), sighting]);
  const scores = new Map(results.map(([[id, closeness, ...aspects], sighting]) => [Number(id), { closeness: closeness / 100, aspects: restoredAspects(aspects), ...restoredSighting(sighting) }]));
  const hits = (await imagesWith([...scores.keys()])).map((image) => ({ ...image, ...scores.get(image.id) }));
  return { version: Number(version), mix: mix.some(Number) ? restoredAspects(mix) : null, hits, hasMore: !end, ...history.state?.list };
}

export class Session extends MarkedList {
  isRanking = true;
  /** "refine" or "more" while that is under way. */
  working = null;
  /** The `hits`, the metric `version` and any `mix` that ranked them, their `basis`, whether it `hasMore`, and any `total`. */
  list = { hits: [] };
  /** The weights that the user named, if the results go by those. */
  aspects = null;
  #request = 0;
  #page;
  #reporting = Promise.resolve();
  #isKept = false;
  #renewedFor;

  /** `cutoff` and `sort` are as `orderIn` gives them. `colour` is set if the one example is a stored query by that. */
  constructor(lens, examples, modifiers, filter, signal, { cutoff = 0, sort = null, colour = null } = {}) {
    super({ ...markedQuery(lens, examples, modifiers), key: colour && `${lens}/${colour}` }, signal);
    Object.assign(this, { lens, examples, modifiers, filter, cutoff, sort, colour, text: wordsOf(examples), usesWords: usesWords(examples, modifiers) });
    this.#page = cutoff ? CUT_OFF_PAGE : PAGE;
    follow("images", () => this.#followImages(), signal);
    follow(["lenses", "tick", "regions"], () => this.#followLens().then(() => this.#lookForNewcomers()), signal);
  }

  get hits() {
    return this.list.hits;
  }

  get isFolded() {
    return this.isRanking && !this.filter.source;
  }

  /** Whether the results depend on what the lens has learned. */
  get isByLens() {
    return this.isRanking && !this.aspects && !this.colour;
  }

  /** What has happened to the lens since it found the list, if anything. */
  get lensChange() {
    return this.isRanking && "version" in this.list && lensChangeSince(this.list, this.isByLens);
  }

  /** Differs whenever the same search may find other pictures. */
  get libraryState() {
    return libraryFacts().revision;
  }

  get mayHaveNewcomers() {
    const { basis, checked, lacksNewcomers } = this.list;
    return this.isRanking && basis && !lacksNewcomers && (checked ?? basis.revision) !== this.libraryState;
  }

  async start() {
    const { parameters } = here();
    const refined = parameters.has("refined");
    const loading = this.refresh();
    const search = () => (refined ? loading.then(() => this.search(this.marked)) : this.search([]));
    // A list that stood in for an aspect which was not ready is no answer once it is.
    const fits = (list) => list && (!this.aspects || namesIn(list.mix).join() === namesIn(this.aspects).join());
    const listing = restored(parameters.get("list")).then((list) => (fits(list) ? list : search()));
    const [list] = await Promise.all([listing, loading]);
    [this.list, this.#isKept] = [{ ...list, refined }, parameters.has("list")];
    if (!this.isRanking) this.keep();
  }

  /** The address of a search with other examples in place of these. That is another query, of which the marks say nothing. */
  addressWith(examples) {
    return addressWith(examples, { ...this.modifiers, closeness: this.cutoff || null, sort: this.sort });
  }

  carryOnWith(examples) {
    return go("search", this.addressWith(examples));
  }

  /** Reports that a result was opened, or even `chosen`. The user did not ask for that, so a failure is not told. */
  click(id, chosen = false) {
    const earlier = this.list.clicks;
    const { key, clicked, taken } = earlier && !removedClicks().includes(earlier.key) ? earlier : { key: randomKey(), clicked: [], taken: [] };
    const clicks = { key, clicked: [...new Set([...clicked, id])], taken: [...new Set(chosen ? [...taken, id] : taken)] };
    const list = Object.assign(this.list, { clicks });
    this.keep();
    // A click among results of the same colour does not say that colour is what the lens should go by.
    // Nor does one in a list by date say that the pictures above it were passed over.
    if (!this.isByLens || this.sort || isReadOnly()) return;
    const shown = idsOf(list.hits);
    const report = async () => {
      const query = inRequest(this.examples);
      if (this.usesWords || query.examples) list.queryId ??= await storedQuery({ ...query, ...this.modifiers, lens: this.lens });
      const [clicked, chosen] = [clicks.clicked, clicks.taken].map((ids) => ids.filter((one) => shown.includes(one)));
      await call("POST", "/feedback", { ...(list.queryId ? named(list.queryId) : query), lens: this.lens, key, shown, clicked, chosen }, { keepalive: true });
    };
    // In turn, since each replaces the one before.
    this.#reporting = this.#reporting.then(report).catch(() => {});
  }

  /** Puts the list into the address, so that a reload or Back finds it again. */
  keep() {
    const { hits, refined, clicks, basis, total } = this.list;
    this.#isKept = true;
    if (!this.signal.aborted) record({ refined: refined ? 1 : null, list: hits.length ? written(this.list) : null }, { list: { clicks, basis, total } });
  }

  /** Gets new results in place of these, in the light of the marks. Resolves with whether they came. */
  refine() {
    return this.#work("refine", [], (found) => {
      const before = this.list;
      this.steps.push(() => this.#show(before));
      return { ...found, refined: true };
    });
  }

  more() {
    return this.#work("more", this.hits, (found) => ({ ...this.list, hits: [...this.hits, ...found.hits], hasMore: found.hasMore, mix: found.mix }));
  }

  /** A refinement is a step from when it arrives, and one that is under way is given up. */
  undo() {
    return this.working === "refine" ? this.#show(this.list) : super.undo();
  }

  /** Finds a page of results in the light of the marks on `marked`, without those and the `earlier` results. */
  async search(marked, earlier = []) {
    // The server applies its stored marks to words, so it must first hear of those that were taken back.
    if (this.usesWords) await flush();
    // A result shows its closeness rounded, and one that shows 60% belongs to “60% or more”.
    const min_closeness = Math.max(0, this.cutoff - 0.5) / 100;
    const request = async (ids) => {
      // Marks would let other pictures in, which belong higher up in a list by date.
      const refining = this.sort && earlier.length && !this.list.refined ? [] : ids;
      const scope = await this.#scopeWithout(earlier, ids);
      const order = this.sort && { sort: "date", order: SORTS[this.sort][1] };
      const answer = await post("/search", { ...inRequest(this.examples), ...this.modifiers, ...order, aspects: this.aspects ?? undefined, lens: this.lens, k: this.#page, min_closeness, ...this.marksInRequest(refining), ...scope });
      const { items, query_id, metric_version, aspects, total } = answer;
      return { hits: oneTileEach(items, [...ids, ...this.examples]), hasMore: items.length === this.#page, version: metric_version, mix: aspects, queryId: query_id, total, basis: await basisOf(answer) };
    };
    return request(marked).catch(async (error) => {
      if (error.status !== 404 || !marked.length) throw error;
      // A marked picture was deleted meanwhile.
      return request(await stillThere(marked));
    });
  }

  /**
   * The fields of a request that leave out the `earlier` results and the `marked` ids. Where a file takes one tile, the
   * server leaves out the whole file of an excluded image. So a wrong shot or page goes by the filter, and the rest stay.
   */
  async #scopeWithout(earlier, marked) {
    const wrong = this.isFolded ? marked.filter((id) => this.verdictOn(id) === false) : [];
    const parts = idsOf(await imagesWith(wrong, { kind: ["video", "document"] })).slice(-MOST_FILTERED_OUT);
    const clauses = [this.filter.where && JSON.parse(this.filter.where), { id: { $nin: parts } }].filter(Boolean);
    return {
      one_per_source: this.isFolded,
      filter: parts.length ? { ...this.filter, where: { $and: clauses } } : this.filter,
      exclude: [...fileIds(earlier), ...marked.filter((id) => !parts.includes(id))],
    };
  }

  async #work(name, earlier, listOf) {
    if (this.working === name || this.working === "refine") return false;
    const request = ++this.#request;
    const isWanted = () => request === this.#request && !this.signal.aborted;
    this.working = name;
    tell("marks");
    try {
      const found = await this.search(this.marked, earlier);
      if (!isWanted()) return false;
      this.#show(listOf(found));
      return true;
    } finally {
      if (isWanted()) this.working = null;
      tell("marks");
    }
  }

  async #followImages() {
    const { list } = this;
    const images = byId(await imagesWith(idsOf(list.hits), this.filter));
    list.hits = list.hits.filter((hit) => images.has(hit.id)).map((hit) => ({ ...hit, ...images.get(hit.id) }));
    tell("marks");
  }

  /** Renews a list that the user has not worked on, once for each change of the lens. */
  async #followLens() {
    const { metric_version, descriptors } = currentLens();
    const state = [metric_version, descriptors, this.list.basis?.waiting].join();
    if (!this.lensChange || !this.#isUntouched || state === this.#renewedFor) return;
    this.#renewedFor = state;
    const found = await this.search([]);
    if (this.#isUntouched) this.list = found;
    tell("marks");
  }

  /** Searches again when the library has changed, since only that tells whether the change concerns this list. */
  async #lookForNewcomers() {
    const { list } = this;
    if (!this.mayHaveNewcomers) return;
    list.checked = this.libraryState;
    // The query itself may have been deleted, which leaves the list as it is.
    const found = await this.search(list.refined ? this.marked : []).catch(() => null);
    if (!found || list !== this.list) return;
    // A fuller index of regions also ranks the same pictures better.
    if (!(this.isInside && this.#isUntouched) && !hasNewcomer(list, found.hits, this.marked)) return;
    if (this.#isUntouched) this.list = found;
    else list.lacksNewcomers = true;
    tell("marks");
  }

  get #isUntouched() {
    return !this.#isKept && !this.marked.length && !this.working;
  }

  /** Shows a list. What is still being searched for belongs to the one before, and is given up. */
  #show(list) {
    this.#request += 1;
    [this.list, this.working] = [list, null];
    this.keep();
    tell("marks");
  }
}

/** The results that the lens wants marked against one image. They are no ranking, so they report no clicks. */
export class TeachSession extends Session {
  isRanking = false;

  async search() {
    const { items } = await get(`${lensPath(this.lens)}/suggestions`, { image_id: this.examples[0], results: TEACH_PAGE });
    return { version: 0, hits: oneTileEach(await imagesWith(idsOf(items[0]?.results ?? [])), this.examples) };
  }
}
