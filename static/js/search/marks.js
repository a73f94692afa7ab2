/** The marks of one query, kept level with the server and with other tabs. */

import { onChange } from "../core/changes.js";
import { onLensChange } from "../lens/current.js";
import { marksOf, save } from "./outbox.js";
import { markedQuery } from "./query.js";

export class Marks extends EventTarget {
  #query;
  #verdicts = new Map();
  #turn = 0;
  #loading;

  constructor(lens, examples, modifiers, signal) {
    super();
    this.#query = markedQuery(lens, examples, modifiers);
    // The user asked for nothing here, and the heartbeat tells of an outage.
    const follow = () => document.hidden || this.load().catch(() => {});
    for (const topic of ["marks", "images", "reconnect"]) onChange(topic, follow, signal);
    onLensChange(follow, signal);
    addEventListener("visibilitychange", follow, { signal });
  }

  get size() {
    return this.#verdicts.size;
  }

  get all() {
    return [...this.#verdicts];
  }

  /** True for right, false for wrong, and null without a mark. */
  of(id) {
    return this.#verdicts.get(id) ?? null;
  }

  given(verdict) {
    return [...this.#verdicts.keys()].filter((id) => this.of(id) === verdict);
  }

  async load() {
    const turn = ++this.#turn;
    this.#loading = marksOf(this.#query).then((verdicts) => {
      // An answer from before a later change is outdated. That change brings another.
      if (turn !== this.#turn) return;
      this.#verdicts = verdicts;
      this.dispatchEvent(new Event("change"));
    });
    for (let awaited; awaited !== this.#loading; await awaited) awaited = this.#loading;
  }

  /** `verdicts` are pairs of an id and its verdict, and `shown` the ids that the user had before them. */
  change(verdicts, shown) {
    this.#turn++;
    for (const [id, verdict] of verdicts) verdict === null ? this.#verdicts.delete(id) : this.#verdicts.set(id, verdict);
    save(this.#query, verdicts, shown);
    this.dispatchEvent(new Event("change"));
  }
}
