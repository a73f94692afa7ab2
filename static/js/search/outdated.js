/** Tells when the same search would find another list, and says so above a list. */

import { idsOf } from "../core/api.js";
import { keepDrawn } from "../core/changes.js";
import { h, update } from "../core/dom.js";
import { libraryFacts, refreshFacts } from "../core/sync.js";
import { counted } from "../core/words.js";
import { currentLens } from "../lens/current.js";
import { networkBacklog } from "../parts/progress.js";

const isPreparing = () => currentLens().status === "building" || Boolean(networkBacklog());

/** What a search's answer was found with, beside its metric version. It has no `descriptors` if those were not ready. */
export async function basisOf({ stand_in, waiting }) {
  const isPartial = (stand_in || waiting > 0) && (await refreshFacts().then(isPreparing));
  return { descriptors: isPartial ? null : currentLens().descriptors.join(), revision: libraryFacts().revision, standIn: stand_in, waiting };
}

/** What has happened to the lens since it found a list, in words that follow “before”. */
export function lensChangeSince({ version, basis }, isByLens) {
  const { metric_version, pinned, descriptors, error } = currentLens();
  if (isByLens && version !== metric_version) return pinned ? "the rollback" : metric_version > version ? "the lens learned more" : "the lens changed";
  if (basis && basis.descriptors !== descriptors.join() && !isPreparing() && !error) return "the lens had read the pictures anew";
}

/** Whether the `fresh` first page of a list has a picture that the list lacks. One that only moves up from the next page is none. */
export function hasNewcomer({ hits, hasMore }, fresh, marked) {
  const known = new Set([...idsOf(hits), ...marked]);
  const last = fresh.findLastIndex((hit) => known.has(hit.id));
  return (hasMore && last >= 0 ? fresh.slice(0, last) : fresh).some((hit) => !known.has(hit.id));
}

/** Says so when a list was found while pictures waited for a network. */
export function shortfallOf({ basis }) {
  if (basis?.standIn) return "Found as the lens compared before, until it has read all pictures.";
  return basis?.waiting > 0 && `Found without ${counted(basis.waiting, "picture")} that the lens has yet to read.`;
}

/**
 * The line above a list. It is always there, so that no picture moves under the pointer when it has something to say.
 * `describe()` gives its `words`, or else since `before` what the list is out of date, which the button `renew` mends.
 */
export function listCaption(describe, renew, signal, ...extras) {
  const text = h("p", { role: "status" });
  const line = h("div", { class: "caption" }, text, renew, extras);
  function draw() {
    const { words, before } = describe();
    update(text, before ? [h("b", {}, "Out of date."), ` This list is from before ${before}.`] : words);
    renew.hidden = !line.classList.toggle("outdated", Boolean(before));
  }
  keepDrawn(["marks", "lenses", "tick"], draw, signal);
  return line;
}
