/** The index of regions: what it costs, how far it is, and the buttons that turn it on and off. */

import { writeButton } from "../core/actions.js";
import { call, get, isReadOnly } from "../core/api.js";
import { keepDrawn, tell } from "../core/changes.js";
import { h, update } from "../core/dom.js";
import { follow, libraryFacts, refreshFacts } from "../core/sync.js";
import { counted } from "../core/words.js";
import { ask } from "../parts/dialogs.js";
import { amountOf, progressOf, taskOf } from "../parts/progress.js";

export const readIndex = () => get("/regions");

export const turnOn = () => call("PUT", "/regions", { enabled: true });

export const mayTurnOn = () => !isReadOnly() && libraryFacts().objects !== "unavailable";

/** What turning it on takes, or why this user cannot. */
export function costInWords() {
  const { objects } = libraryFacts();
  if (objects === "unavailable") return "Searching inside pictures needs ONNX Runtime, which the server lacks.";
  if (isReadOnly()) return "Searching inside pictures is off. The owner of this library can turn it on.";
  return `Turning on the search inside pictures ${objects === "on" ? "" : "downloads a model of 88\u00a0MB once, and "}reads every picture in the background.`;
}

export const turnOnButton = (label) => mayTurnOn() && writeButton(label, turnOn, { class: "primary" });

/** Resolves with the index's state, which then follows the server until `signal` fires. The topic "regions" tells of each change. */
export async function followIndex(signal) {
  const index = {};
  async function load() {
    Object.assign(index, await readIndex());
    tell("regions");
    return index.status === "building";
  }
  await follow("activity", load, signal)();
  return index;
}

/** The sentence with its bar, and the button that pauses the work or goes on with it. */
function progress({ done, total, error }) {
  const task = taskOf("regions") ?? { done, total, error, unit: "images", seconds_left: null, stage: error ? "failed" : "queued" };
  const sentence = { paused: `Paused: the search sees inside ${amountOf(task)}.`, waiting: `So far, the search sees inside ${amountOf(task)}. The rest follow once the folder is read.` }[task.stage];
  const label = { paused: "Resume", failed: "Try again" }[task.stage] ?? "Pause";
  const button = writeButton(label, () => call("PATCH", "/library", { paused: label === "Pause" }).then(refreshFacts), { id: "pause-regions" });
  return [progressOf(task, "Looking inside the pictures", sentence), button];
}

/** A line for what depends on the index: its progress, or the offer to turn it on. It is empty while the index is ready. */
export function indexLine(index, signal) {
  const line = h("div", { class: "note-line index-line", tabindex: -1 });
  const content = () => (index.enabled ? index.status !== "ready" && progress(index) : [h("p", {}, costInWords()), turnOnButton("Turn it on")]);
  keepDrawn(["regions", "tick"], () => update(line, content()), signal);
  return line;
}

const askToTurnOff = () =>
  ask({
    title: "Turn off the search inside pictures?",
    content: h("p", {}, "This deletes only the index of regions, a cache that can be built again. Your pictures, marks and collections stay. Collections of a thing wait until it is on again."),
    confirm: "Turn it off",
    dangerous: true,
    act: () => call("PUT", "/regions", { enabled: false }),
  });

/** Resolves with the controls of the Learning view, where it can always be turned on and off. */
export async function indexControls(signal) {
  const [index, root] = [await followIndex(signal), h("div", { class: "stack", tabindex: -1 })];
  function draw() {
    const offer = [h("p", {}, `Find every picture in which a thing appears, such as a logo or a product. ${costInWords()}`), h("div", { class: "row" }, turnOnButton("Search inside pictures"))];
    const [state, pause] = index.status === "ready" ? [h("p", {}, `The search sees inside ${counted(index.done, "picture")}. Enlarge one, and choose “Find a thing”.`)] : progress(index);
    update(root, index.enabled ? [state, h("div", { class: "row" }, pause, writeButton("Turn it off", askToTurnOff))] : offer);
  }
  keepDrawn(["regions", "tick"], draw, signal);
  return root;
}
