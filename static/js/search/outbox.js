/**
 * Changes of marks on their way to the server. Each stays in the browser's storage, under the role that made it,
 * until the server has acknowledged it, so a closed page or a stopped server only delays it. A guest's are never sent.
 * A change's target is `{query}`, with the query string that `/marks` takes, or `{collection}`, with an id.
 * A query whose string differs from visit to visit also has a lasting `key`.
 */

import { report } from "../core/actions.js";
import { call, get, isReadOnly, stillThere } from "../core/api.js";
import { broadcast, onChange, tell } from "../core/changes.js";
import { h, update } from "../core/dom.js";
import { lasting, libraryId, randomKey } from "../core/memory.js";
import { inTurn } from "../core/sync.js";
import { boxesField } from "../regions/boxes.js";

const [OWNER, GUEST] = ["unsent/write/", "unsent/read/"];
const RETRY_MS = 2000;
const warning = h("div", { class: "notice" });
let lastStamp = 0;
let timer;

const shelf = () => (isReadOnly() ? GUEST : OWNER);
const waiting = () => lasting.names(shelf());
const pathOf = ({ query, collection }) => (collection ? `/collections/${collection}/marks` : `/marks${query}`);
const keyOf = (target) => target.key ?? pathOf(target);
// Anything else may pass: the server is down, busy or another one, or the user must sign in again.
const isFinal = (error) => [400, 404, 413, 422].includes(error.status);

export function savingState() {
  if (isReadOnly()) return "unkept";
  return !waiting().length ? "saved" : warning.isConnected ? "failing" : "sending";
}

/** Keeps a change, and sends it. Each of the `marks` is an id and true for right, false for wrong, or null for no mark. A mark on a thing has its box as a third. */
export function saveMarks(target, marks, shown = []) {
  lastStamp = Math.max(Date.now(), lastStamp + 1);
  lasting.write(`${shelf()}${lastStamp}-${randomKey()}`, { ...target, verdicts: marks, shown });
  if (isReadOnly()) broadcast("write");
  tell("marks");
  flush();
}

/** The waiting changes, merged for each target, by its key. */
function unsent() {
  const merged = new Map();
  for (const name of waiting()) {
    const change = lasting.read(name);
    if (!change) continue; // Another tab has just sent it.
    const { names = [], verdicts = [], boxes = [], shown = [] } = merged.get(keyOf(change)) ?? {};
    const placed = change.verdicts.map(([id, , box]) => [id, box]);
    merged.set(keyOf(change), { ...change, names: [...names, name], verdicts: new Map([...verdicts, ...change.verdicts]), boxes: new Map([...boxes, ...placed]), shown: [...new Set([...shown, ...change.shown])] });
  }
  return merged;
}

export const verdictsIn = ({ relevant, irrelevant }) => new Map([...relevant.map((id) => [id, true]), ...irrelevant.map((id) => [id, false])]);

/** A target's `verdicts` and `boxes` by image id: the server's, with those that have not reached it. */
export async function marksOf(target) {
  const { verdicts = [], boxes = [] } = unsent().get(keyOf(target)) ?? {};
  const stored = await get(pathOf(target));
  const storedBoxes = Object.entries(stored.boxes ?? {}).map(([id, box]) => [Number(id), box]);
  return { verdicts: new Map([...verdictsIn(stored), ...verdicts]), boxes: new Map([...storedBoxes, ...boxes]) };
}

function send({ verdicts, boxes, shown, ...target }) {
  const given = (verdict) => [...verdicts.keys()].filter((id) => verdicts.get(id) === verdict);
  const marks = { relevant: given(true), irrelevant: given(false), unmarked: given(null), ...boxesField([...given(true), ...given(false)].map((id) => ({ id, box: boxes.get(id) }))) };
  const [method, body] = target.collection ? ["POST", marks] : ["PATCH", { ...marks, shown }];
  return call(method, pathOf(target), body, { keepalive: JSON.stringify(body).length < 30_000 });
}

/** One picture that was deleted meanwhile must not cost the marks on the others. */
async function deliver(change) {
  try {
    await send(change);
  } catch (error) {
    if (error.status !== 404) throw error;
    const left = await stillThere([...change.verdicts.keys()]);
    await send({ ...change, verdicts: new Map(left.map((id) => [id, change.verdicts.get(id)])) });
  }
}

/** A target that fails keeps its changes, and does not hold up the others. */
async function sendAll() {
  let failure;
  for (const change of unsent().values()) {
    const error = await deliver(change).catch((refusal) => refusal);
    if (error && !isFinal(error)) {
      failure = error;
      continue;
    }
    if (error) report({ message: `The marks of one ${change.collection ? "collection" : "search"} could not be saved. ${error.message}`, lasts: true });
    change.names.forEach(lasting.forget);
    // Also where the change was refused, every tab must show what the server has.
    broadcast("write");
  }
  clearTimeout(timer);
  if (failure) {
    // An outage has a message of its own.
    update(warning, h("p", {}, `Your latest marks are not saved yet. ${failure.isOutage ? "" : failure.message} This browser keeps them, and tries again.`));
    if (!warning.isConnected) document.getElementById("problems")?.append(warning);
    timer = setTimeout(flush, RETRY_MS);
  } else warning.remove();
  tell("marks");
}

/** Resolves once everything is sent, or an attempt has failed. */
export const flush = inTurn(async () => {
  // Tabs take turns, so that changes arrive in order. Browsers have locks only on localhost and over HTTPS.
  if (!isReadOnly()) await (navigator.locks ? navigator.locks.request(`outbox/${libraryId()}`, sendAll) : sendAll());
});

export function startOutbox() {
  if (!isReadOnly()) lasting.names(GUEST).forEach(lasting.forget);
  addEventListener("pagehide", () => {
    if (savingState() === "sending") for (const change of unsent().values()) send(change).catch(() => {});
  });
  addEventListener("beforeunload", (event) => savingState() === "failing" && event.preventDefault());
  // A tab that was closed may have left changes.
  onChange("tick", () => savingState() === "sending" && flush());
  return flush();
}
