/**
 * Changes of marks on their way to the server. Each stays in the browser's storage, under the role that made it,
 * until the server has acknowledged it, so a closed page or a stopped server only delays it. A guest's are never sent.
 */

import { call, encoded, get, post, stillThere } from "../core/api.js";
import { broadcast, onChange } from "../core/changes.js";
import { h } from "../core/dom.js";
import { lasting, libraryId, randomKey } from "../core/memory.js";
import { report } from "../core/notices.js";
import { isReadOnly } from "../parts/sign_in.js";

const [OWNER, GUEST] = ["unsent/write/", "unsent/read/"];
// Where the first release kept whole judgements.
const JUDGEMENTS = "outbox/";
const RETRY_MS = 2000;
const events = new EventTarget();
const warning = h("div", { class: "notice" }, h("p"));
let lastStamp = 0;
let timer;
let flushing = Promise.resolve();

const shelf = () => (isReadOnly() ? GUEST : OWNER);
const waiting = () => lasting.names(shelf());
// Anything else may pass: the server is down, busy or another one, or the user must sign in again.
const isFinal = (error) => [400, 404, 413, 422].includes(error.status);

export function savingState() {
  if (isReadOnly()) return "unkept";
  return !waiting().length ? "saved" : warning.isConnected ? "failing" : "sending";
}

export const onSaving = (listener, signal) => events.addEventListener("change", listener, { signal });

/**
 * Keeps a change, and sends it. `query` is as `/marks` takes it, and `verdicts` are pairs of an id and
 * true for right, false for wrong, or null to take the mark back.
 */
export function save(query, verdicts, shown = []) {
  lastStamp = Math.max(Date.now(), lastStamp + 1);
  lasting.write(`${shelf()}${lastStamp}-${randomKey()}`, { query: encoded(query), verdicts, shown });
  if (isReadOnly()) broadcast("marks");
  events.dispatchEvent(new Event("change"));
  flush();
}

/** The waiting changes, merged for each query. */
function unsent() {
  const merged = new Map();
  for (const name of waiting()) {
    const { query, verdicts, shown } = lasting.read(name) ?? {};
    if (!query) continue;
    const earlier = merged.get(query) ?? { names: [], verdicts: [], shown: [] };
    merged.set(query, { query, names: [...earlier.names, name], verdicts: new Map([...earlier.verdicts, ...verdicts]), shown: [...new Set([...earlier.shown, ...shown])] });
  }
  return merged;
}

/** A query's verdicts by image id: the server's, with those that have not reached it. */
export async function marksOf(query) {
  const own = unsent().get(encoded(query))?.verdicts ?? [];
  const { relevant, irrelevant } = await get("/marks", query);
  const all = new Map([...relevant.map((id) => [id, true]), ...irrelevant.map((id) => [id, false]), ...own]);
  return new Map([...all].filter(([, verdict]) => verdict !== null));
}

function send({ query, verdicts, shown }) {
  const given = (verdict) => [...verdicts.keys()].filter((id) => verdicts.get(id) === verdict);
  const body = { relevant: given(true), irrelevant: given(false), unmarked: given(null), shown };
  return call("PATCH", `/marks${query}`, body, { keepalive: JSON.stringify(body).length < 30_000 });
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

function giveUpIfFinal(error) {
  if (!isFinal(error)) throw error;
  report(`The marks of one search could not be saved. ${error.message}`);
}

async function sendAll() {
  try {
    for (const name of lasting.names(JUDGEMENTS)) {
      const { text, ...judgement } = lasting.read(name);
      await post("/feedback", judgement).catch(giveUpIfFinal);
      lasting.forget(name);
    }
    for (const change of unsent().values()) {
      await deliver(change).catch(giveUpIfFinal);
      change.names.forEach(lasting.forget);
      broadcast("marks");
    }
    warning.remove();
  } catch (error) {
    const text = `Your latest marks are not saved yet. ${error.message} This browser keeps them, and tries again.`;
    if (warning.firstChild.textContent !== text) warning.firstChild.textContent = text;
    if (!warning.isConnected) document.getElementById("problems")?.append(warning);
    clearTimeout(timer);
    timer = setTimeout(flush, RETRY_MS);
  }
  events.dispatchEvent(new Event("change"));
}

/** Resolves once everything is sent, or an attempt has failed. */
export function flush() {
  // Tabs take turns, so that changes arrive in order. Browsers have locks only on localhost and over HTTPS.
  if (!isReadOnly()) flushing = flushing.then(() => (navigator.locks ? navigator.locks.request(`outbox/${libraryId()}`, sendAll) : sendAll()));
  return flushing;
}

export function startOutbox() {
  if (!isReadOnly()) lasting.names(GUEST).forEach(lasting.forget);
  addEventListener("pagehide", () => {
    if (savingState() === "sending") for (const change of unsent().values()) send(change).catch(() => {});
  });
  addEventListener("beforeunload", (event) => savingState() === "failing" && event.preventDefault());
  onChange("marks", () => events.dispatchEvent(new Event("change")));
  return flush();
}
