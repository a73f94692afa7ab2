/** One search: its results, its marks and clicks, and the way back. It outlives a reload, and makes one judgement. */

import { call, get, lensPath, post, stillThere } from "../core/api.js";
import { thisTab } from "../core/memory.js";
import { isReadOnly } from "../parts/sign_in.js";
import { discard, flush, save } from "./outbox.js";
import { inRequest, named, wordsOf } from "./query.js";

const SHELF = "search/";
const PAGE = 20;
const TEACH_PAGE = 12;
const MOST_UNDO = 200;

/** Forgets this tab's marks of the searches that `wanted({lens, key})` picks. */
export function forgetSessions(wanted) {
  for (const name of thisTab.names(SHELF)) {
    const stored = thisTab.read(name);
    if (!wanted(stored)) continue;
    thisTab.forget(name);
    discard(stored.key);
  }
}

export class Session extends EventTarget {
  hits = [];
  hasMore = true;
  isRanking = true;
  #name;
  #past = [];
  #work = Promise.resolve();
  #clicks;
  #reporting = Promise.resolve();

  constructor(lens, examples, filter, shelf = SHELF) {
    super();
    this.text = wordsOf(examples);
    // To the server, words that differ only in case or spacing are the same.
    this.#name = shelf + JSON.stringify([lens, this.text?.toLowerCase().trim().replace(/\s+/g, " ") ?? examples]);
    const stored = thisTab.read(this.#name) ?? {};
    Object.assign(this, { lens, examples, filter });
    this.key = stored.key ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
    this.queryId = stored.queryId;
    this.marks = new Map(stored.marks);
    this.shown = new Set(stored.shown);
    this.refined = stored.refined ?? false;
    this.#clicks = new Map(stored.clicks);
    this.asked = stored.asked;
  }

  get canUndo() {
    return this.#past.length > 0;
  }

  marked(verdict) {
    return [...this.marks].filter(([, given]) => given === verdict).map(([id]) => id);
  }

  start() {
    return this.#load(this.refined, []);
  }

  /** `verdict` is true for right, false for wrong, and undefined to take the mark back. */
  mark(ids, verdict) {
    this.#remember();
    for (const id of ids) verdict === undefined ? this.marks.delete(id) : this.marks.set(id, verdict);
    this.#changed(true);
  }

  /** Reports that a result was opened, or even `chosen`. The user did not ask for that, so a failure is not told. */
  click(id, chosen = false) {
    if (!this.isRanking || isReadOnly()) return;
    this.#clicks.set(id, chosen || Boolean(this.#clicks.get(id)));
    this.#keep();
    const clicked = [...this.#clicks.keys()];
    const record = { ...this.#query(), lens: this.lens, key: `${this.key}-clicks`, shown: [...this.shown], clicked, chosen: clicked.filter((one) => this.#clicks.get(one)) };
    // In turn, since each replaces the one before.
    this.#reporting = this.#reporting.then(() => call("POST", "/feedback", record, { keepalive: true })).catch(() => {});
  }

  /** New results in place of these, in the light of the marks. */
  refine() {
    return this.#inTurn(async () => {
      const before = this.#state();
      await this.#load(true, []);
      this.#past.push(before);
      this.refined = true;
      this.#changed(false);
    });
  }

  more() {
    return this.#inTurn(() => this.#load(true, this.hits));
  }

  undo() {
    if (!this.canUndo) return;
    const { marks, ...earlier } = this.#past.pop();
    // Pages that were loaded since stay, unless the step that is undone replaced them.
    if (earlier.hits[0] !== this.hits[0]) Object.assign(this, earlier);
    const touched = [...marks.keys(), ...this.marks.keys()].find((id) => marks.get(id) !== this.marks.get(id));
    this.marks = marks;
    this.#changed(touched !== undefined);
    return touched;
  }

  async #load(withMarks, earlier) {
    try {
      await this.#request(withMarks, earlier);
    } catch (error) {
      if (error.status !== 404 || !(this.marks.size || this.queryId)) throw error;
      // A marked picture was deleted, or the id of several examples or of words has expired.
      this.marks = new Map((await stillThere([...this.marks.keys()])).map((id) => [id, this.marks.get(id)]));
      this.queryId = undefined;
      await this.#request(withMarks, earlier);
    }
  }

  async #request(withMarks, earlier) {
    // The server applies its stored marks to words, so it must first hear of those that were taken back.
    if (this.text) await flush();
    const [relevant, irrelevant] = withMarks ? [this.marked(true), this.marked(false)] : [[], []];
    const exclude = [...earlier.map((hit) => hit.id), ...relevant, ...irrelevant];
    const request = { ...this.#query(), lens: this.lens, filter: this.filter, k: PAGE, relevant, irrelevant, exclude };
    const { items, query_id } = await post("/search", request);
    this.queryId = query_id ?? undefined;
    this.present([...earlier, ...items], items.length === PAGE);
  }

  present(hits, hasMore) {
    Object.assign(this, { hits, hasMore });
    for (const hit of hits) this.shown.add(hit.id);
    this.#changed(false);
  }

  #query() {
    return this.queryId ? named(this.queryId) : inRequest(this.examples);
  }

  #inTurn(action) {
    this.#work = this.#work.catch(() => {}).then(action);
    return this.#work;
  }

  #state() {
    return { marks: new Map(this.marks), hits: this.hits, hasMore: this.hasMore, refined: this.refined };
  }

  #remember() {
    this.#past = [...this.#past.slice(-MOST_UNDO), this.#state()];
  }

  #changed(marksChanged) {
    const { lens, key, text } = this;
    const shown = [...this.shown];
    if (marksChanged) save({ ...this.#query(), text, lens, key, shown, relevant: this.marked(true), irrelevant: this.marked(false) });
    if (marksChanged || this.marks.size) this.#keep();
    this.dispatchEvent(new Event("change"));
  }

  #keep() {
    const { lens, key, queryId, refined, asked } = this;
    thisTab.write(this.#name, { lens, key, queryId, refined, asked, shown: [...this.shown], marks: [...this.marks], clicks: [...this.#clicks] });
  }
}

/** The results that the lens wants marked against one image. They are no ranking, and make a judgement of their own. */
export class TeachSession extends Session {
  isRanking = false;

  constructor(lens, image) {
    super(lens, [image], {}, `${SHELF}teach/`);
  }

  /** Marks change what the lens would ask, so a page that has some is shown again as it was. */
  async start() {
    if (this.asked) {
      const left = await stillThere(this.asked.map((hit) => hit.id));
      this.asked = this.asked.filter((hit) => left.includes(hit.id));
      this.marks = new Map([...this.marks].filter(([id]) => left.includes(id)));
    } else {
      const { items } = await get(`${lensPath(this.lens)}/suggestions`, { image_id: this.examples[0], results: TEACH_PAGE });
      this.asked = items[0]?.results ?? [];
    }
    this.present(this.asked, false);
  }
}
