/** Pictures to mark, and the marks of one query or collection, kept level with the server and with other tabs. */

import { idsOf } from "../core/api.js";
import { tell } from "../core/changes.js";
import { follow } from "../core/sync.js";
import { marksOf, saveMarks } from "./outbox.js";

/** A subclass has the pictures as `hits`. The topic "marks" tells of each change. `target` is as the outbox takes it. */
export class MarkedList {
  /** For each step, a function that takes it back, and gives the id of the picture whose mark that changes. */
  steps = [];
  takesMarks = true;
  #target;
  #verdicts = new Map();
  #changes = 0;

  constructor(target, signal) {
    this.#target = target;
    this.signal = signal;
    this.refresh = follow("activity", () => this.load(), signal);
  }

  get marked() {
    return [...this.given(true), ...this.given(false)];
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

  async load() {
    const changes = this.#changes;
    const verdicts = await marksOf(this.#target);
    // An answer from before a later change is outdated. That change brings another.
    if (changes === this.#changes) this.#verdicts = verdicts;
    tell("marks");
  }

  /** `verdict` is true for right, false for wrong, and null to take the mark back. */
  mark(ids, verdict) {
    const changing = ids.filter((id) => this.verdictOn(id) !== verdict);
    if (!changing.length) return;
    const before = changing.map((id) => [id, this.verdictOn(id)]);
    this.steps.push(() => {
      this.save(before);
      return changing[0];
    });
    this.keep();
    const shown = idsOf(this.hits);
    this.save(changing.map((id) => [id, verdict]), shown.includes(changing[0]) ? shown : []);
  }

  undo() {
    return this.steps.pop()?.();
  }

  /** `verdicts` are pairs of an id and its verdict, and `shown` the ids that the user had before them. */
  save(verdicts, shown) {
    this.#changes += 1;
    this.#verdicts = new Map([...this.#verdicts, ...verdicts]);
    saveMarks(this.#target, verdicts, shown);
  }

  /** Is called when the user works on the list, which a reload or Back must then find again. */
  keep() {}
}
