/** How far the server's background work is. Every task's words and bar are drawn here. */

import { isReadOnly } from "../core/api.js";
import { nextChange } from "../core/changes.js";
import { h, update, withCode } from "../core/dom.js";
import { libraryFacts } from "../core/sync.js";
import { counted, percent, timeLeft } from "../core/words.js";

/** The first pending or failed task of a kind for which `isMeant` holds. */
export const taskOf = (kind, isMeant = () => true) => libraryFacts().tasks.find((task) => task.kind === kind && isMeant(task));

/** The task of the images that wait for a network, if any do. */
export const networkBacklog = () => taskOf("build", (task) => task.unit !== "percent");

/** The lens's state in a sentence. There is none while the line of the backlog tells it, or for a guest who would be asked to teach. */
export function stateOf(lens) {
  const isToldAbove = networkBacklog() && (lens.status === "building" || (lens.error && lens.error === networkBacklog().error));
  return !isToldAbove && (!isReadOnly() || lens.status === "building" || lens.error) ? lens.summary : null;
}

export function amountOf({ done, total, unit }) {
  if (unit === "bytes") return `${Math.floor(done / 1e6)} of ${Math.round(total / 1e6)} MB`;
  if (unit === "percent") return percent(done / total);
  return `${done.toLocaleString("en")} of ${counted(total, unit === "files" ? "file" : "picture")}`;
}

function inWords(task, doing) {
  if (task.stage === "failed") return `${doing} has stopped. ${task.error}`;
  if (!task.total) return `${doing}…`;
  const left = task.seconds_left === null ? "" : `, ${timeLeft(task.seconds_left)}`;
  return `${task.stage === "downloading" ? "Downloading the model" : doing}: ${amountOf(task)}${left}.`;
}

/** The bar alone. It sweeps to and fro until the task knows its size. */
export const progressBar = (task, label) => h("progress", { "aria-label": label, ...(task?.total && { max: task.total, value: task.done }) });

/** A sentence and a bar, or nothing without a task. `{}` is work that is not queued yet. `doing` names the work, and `sentence` replaces the usual one. */
export const progressOf = (task, doing, sentence) => task && [h("p", {}, withCode(sentence ?? inWords(task, doing))), task.stage !== "failed" && progressBar(task, doing)];

/** Resolves as `search()` does. While the lens has yet to read the query, `root` says so, and each tick tries again. */
export async function onceDescribed(root, search, signal) {
  try {
    return await search();
  } catch (error) {
    if (!error.isEarly) throw error;
    const until = networkBacklog()?.stage === "paused" ? "once recognising objects is resumed" : "by themselves";
    update(root, h("p", { class: "quiet waiting", role: "status" }, `The lens has not read this picture yet. The results appear ${until}.`));
    await nextChange("tick");
    signal.throwIfAborted();
    return onceDescribed(root, search, signal);
  }
}
