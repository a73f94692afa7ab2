/** Pictures to mark, and the marks of one query or collection, kept level with the server and with other tabs. */

import { idsOf } from "../core/api.js";
import { tell } from "../core/changes.js";
import { follow } from "../core/sync.js";
import { boxesField } from "../regions/boxes.js";
import { marksOf, saveMarks } from "./outbox.js";

/** A subclass has the pictures as `hits`. The topic "marks" tells of each change. `target` is as the outbox takes it. */
export class MarkedList {
  /** For each step, a function that takes it back, and gives the id of the picture whose mark that changes. */
  steps = [];
  takesMarks = true;
  /** Whether the marks are on a thing inside the pictures, and so have boxes. */
  isInside = false;
  /** Whether the server no longer knows what the marks are about, and so takes none. */
  isGone = false;
  #target;
  #verdicts = new Map();
  #boxes = new Map();
  #changes = 0;

  constructor(target, signal) {
    this.#target = target;
    this.signal = signal;
    this.refresh = follow("activity", () => this.load(), signal);
  }

  get marked() {
    return [...this.given(true), ...this.given(false)];
  }

  /** Whether a video or a document takes one tile, which opens to its other hits. */
  get isFolded() {
    return false;
  }

  get unmarked() {
    return idsOf(this.hits).filter((id) => this.verdictOn(id) === null);
  }

  /** True for right, false for wrong, and null without a mark. */
  verdictOn(id) {
    return this.#verdicts.get(id) ?? null;
  }

  given(verdict) {
    return [...this.#verdicts.keys()].filter((id) => this.verdictOn(id) === verdict);
  }

  /** Where the thing is in a picture: as marked, or else as found. One that is no result keeps the box of a mark that was taken back. */
  boxOf(id) {
    const [marked, found] = [this.#boxes.get(id), this.isInside ? this.foundBox(id) : null];
    return (this.verdictOn(id) === null ? (found ?? marked) : (marked ?? found)) ?? undefined;
  }

  foundBox(id) {
    return this.hits.find((hit) => hit.id === id)?.box;
  }

  /** The fields by which a request gives the marks on these pictures. */
  marksInRequest(ids = this.marked) {
    const [relevant, irrelevant] = [true, false].map((verdict) => ids.filter((id) => this.verdictOn(id) === verdict));
    return { relevant, irrelevant, ...boxesField([...relevant, ...irrelevant].map((id) => ({ id, box: this.boxOf(id) }))) };
  }

  async load() {
    const changes = this.#changes;
    const { verdicts, boxes } = await marksOf(this.#target).catch((error) => {
      this.isGone ||= error.status === 404;
      tell("marks");
      throw error;
    });
    this.isGone = false;
    // An answer from before a later change is outdated. That change brings another.
    if (changes === this.#changes) [this.#verdicts, this.#boxes] = [verdicts, new Map([...this.#boxes, ...boxes])];
    tell("marks");
  }

  /** `verdict` is true for right, false for wrong, and null to take the mark back. A `box` takes the place of the one shown. */
  mark(ids, verdict, box) {
    const changing = ids.filter((id) => box || this.verdictOn(id) !== verdict);
    if (!changing.length) return;
    const before = changing.map((id) => [id, this.verdictOn(id), this.boxOf(id)]);
    this.steps.push(() => {
      this.save(before);
      return changing[0];
    });
    this.keep();
    const shown = idsOf(this.hits);
    this.save(changing.map((id) => [id, verdict, box ?? this.boxOf(id)]), shown.includes(changing[0]) ? shown : []);
  }

  undo() {
    return this.steps.pop()?.();
  }

  /** Each of the `marks` is an id, its verdict and any box. `shown` are the ids that the user had before them. */
  save(marks, shown) {
    this.#changes += 1;
    this.#verdicts = new Map([...this.#verdicts, ...marks]);
    for (const [id, , box] of marks) this.#boxes.set(id, box);
    saveMarks(this.#target, marks, shown);
  }

  /** Is called when the user works on the list, which a reload or Back must then find again. */
  keep() {}
}
