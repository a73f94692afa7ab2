/** One collection as a view shows it: its facts, its marks, and one list of pictures. */

import { notify } from "../core/actions.js";
import { call, firstItems, get, IDS_A_REQUEST, idsOf, imagesWith, isReadOnly } from "../core/api.js";
import { nextChange, tell } from "../core/changes.js";
import { go, here, record } from "../core/router.js";
import { follow } from "../core/sync.js";
import { fileIds, oneTileEach } from "../library/partners.js";
import { followIndex } from "../regions/index.js";
import { MarkedList } from "../search/marks.js";
import { flush } from "../search/outbox.js";

const QUESTIONS = 20;
const PAGE = 100;

/** Brings members up to date without moving one: those that went stay as `hasLeft`, and those that joined come last. */
function inPlace(shown, items, total) {
  const [members, known] = [new Set(idsOf(items)), new Set(idsOf(shown))];
  // A list that is cut short says nothing of the pictures after its last.
  const last = items.length < total ? items.at(-1).id : 0;
  return [...shown.map((image) => ({ ...image, hasLeft: image.id < last ? image.hasLeft : !members.has(image.id) })), ...items.filter((image) => !known.has(image.id))];
}

export class CollectionSession extends MarkedList {
  hits = [];
  total = 0;
  takesMarks = !isReadOnly();
  /** Whether the pictures keep their places. After a mark they do, or they would move under the pointer. */
  isHeld = false;
  #wanted = PAGE;
  /** Where a collection's thing was found. A box stays until the list is renewed, since a mark is on the box that the user saw. */
  #found = new Map();

  /** `list` is "questions", "members", "right" or "wrong". */
  constructor(id, list, signal) {
    super({ collection: id }, signal);
    Object.assign(this, { id, list, path: `/collections/${id}` });
  }

  async start() {
    this.isInside = (await get(this.path)).inside;
    if (this.isInside) this.index = await followIndex(this.signal);
    if (this.list === "questions") {
      const asked = here().parameters.get("asked")?.match(/\d{1,15}/g)?.map(Number).slice(0, QUESTIONS);
      if (asked) this.hits = (await imagesWith(asked)).filter((image) => !image.dropped);
      if (!this.hits.length) await this.nextQuestions();
    }
    await this.refresh();
    if (this.isInside) follow("regions", () => this.#followIndex(), this.signal);
  }

  /** Pictures that the index has not reached have no box, and cannot be asked about. */
  async #followIndex() {
    if (!this.index.enabled) return;
    if (this.list === "questions" && !this.hits.length) await this.nextQuestions();
    else if (this.hits.some(({ id }) => !this.#found.get(id))) await this.refresh();
  }

  async load() {
    try {
      // The facts come first, so that the list is no older than a status that says it is ready.
      this.facts = await get(this.path);
      await super.load();
      await this.#loadList();
      await this.#loadBoxes();
      tell("marks");
    } catch (error) {
      if (error.status !== 404 || !this.facts || this.signal.aborted) throw error;
      notify(`The collection “${this.facts.name}” was deleted.`);
      go("collections", {}, { replace: true });
    }
  }

  /** A tile's mark is on both its files, or the other would stay a member. */
  mark(ids, verdict, box) {
    super.mark(fileIds(this.hits.filter((image) => ids.includes(image.id))), verdict, box);
  }

  foundBox(id) {
    return this.#found.get(id);
  }

  save(marks) {
    this.isHeld = true;
    super.save(marks);
  }

  async nextQuestions() {
    await flush();
    const questions = this.index?.enabled === false ? [] : (await get(`${this.path}/questions`, { k: QUESTIONS })).items;
    const items = oneTileEach(await imagesWith(idsOf(questions)));
    if (this.signal.aborted) return;
    [this.hits, this.steps, this.#found] = [items, [], new Map(questions.map(({ id, box }) => [id, box]))];
    record({ asked: idsOf(items).join(".") });
    tell("marks");
  }

  /** Lets the list follow the server again, with so many more pages. */
  async release(pages = 0) {
    await flush();
    [this.isHeld, this.#wanted] = [false, this.#wanted + pages * PAGE];
    if (!pages && this.list !== "questions") this.#found.clear();
    await this.refresh();
  }

  async change(fields) {
    await call("PATCH", this.path, fields);
    await this.release();
  }

  /** Resolves once the members reflect every mark, as far as they can, and a list of them shows just those. */
  async settle() {
    await (this.list === "members" ? this.release() : flush().then(this.refresh));
    while (this.facts.status === "sorting" && !this.facts.error && !this.signal.aborted) await nextChange("tick").then(this.refresh);
  }

  async #loadBoxes() {
    const lacking = this.index?.enabled ? idsOf(this.hits).filter((id) => !this.#found.get(id)) : [];
    for (let first = 0; first < lacking.length; first += IDS_A_REQUEST) {
      // The index may just have been turned off, which the view tells.
      const { items } = await get(`${this.path}/boxes`, { id: lacking.slice(first, first + IDS_A_REQUEST) }).catch((error) => (error.status === 409 ? { items: [] } : Promise.reject(error)));
      for (const { id, box } of items) this.#found.set(id, box);
    }
  }

  async #loadList() {
    if (this.list === "members") {
      const { items, total } = await firstItems("/images", { collection: this.id, fold_raw: true }, this.#wanted);
      const members = items.map((image) => ({ ...image, isNew: image.id > this.facts.seen_image_id && !this.verdictOn(image.id) }));
      [this.hits, this.total] = [this.isHeld ? inPlace(this.hits, members, total) : members, total];
    } else if (this.list !== "questions" && !this.isHeld) {
      const ids = this.given(this.list === "right").reverse();
      const images = await imagesWith(ids.slice(0, this.#wanted));
      const tiles = oneTileEach(images);
      if (!this.isHeld) [this.hits, this.total] = [tiles, ids.length - (images.length - tiles.length)];
    }
  }
}
