/** The offer to recognise objects, and how far the networks are. All of it is drawn from the library's facts. */

import { actionButton } from "../core/actions.js";
import { call } from "../core/api.js";
import { keepDrawn } from "../core/changes.js";
import { h, update } from "../core/dom.js";
import { here } from "../core/router.js";
import { libraryFacts, refreshFacts } from "../core/sync.js";
import { amountOf, networkBacklog, progressOf } from "../parts/progress.js";
import { isReadOnly } from "../parts/sign_in.js";

const WITH_PROGRESS = ["library", "search", "compare", "teach", "map"];
const OFFER = "Find pictures by what they show, too.";
const COST = "It downloads a model once, and reads every picture again in the background. Your pictures stay on the server, and your marks are kept.";
const AT_REST = {
  offered: `${OFFER} ${COST}`,
  declined: `${OFFER} ${COST}`,
  on: "The default lens recognises objects.",
  other_network: "The default lens recognises objects with a larger model.",
  unavailable: "Recognising objects needs ONNX Runtime, which the server lacks.",
};
const BUTTONS = {
  accept: ["Recognise objects (88 MB)", { objects: true }, "primary"],
  decline: ["No thanks", { objects: false }],
  pause: ["Pause", { paused: true }],
  resume: ["Resume", { paused: false }, "primary"],
  retry: ["Try again", { paused: false }, "primary"],
  undo: ["Do without objects", { objects: false }],
};

function atWork(task) {
  const count = amountOf(task);
  const sentence = {
    waiting: `Objects are recognised in ${count}. The rest follow once the folder is read.`,
    paused: `Paused: objects are recognised in ${count}.`,
    failed: `Recognising objects has stopped at ${count}. ${task.error}`,
  }[task.stage];
  const next = { paused: "resume", failed: "retry" }[task.stage] ?? "pause";
  return [progressOf(task, "Recognising objects", sentence), libraryFacts().objects === "on" ? [next, "undo"] : [next]];
}

function buttonFor(name) {
  const [label, fields, kind] = BUTTONS[name];
  return actionButton(label, () => call("PATCH", "/library", fields).then(refreshFacts), { class: kind });
}

/** Shows some content and the buttons with these names. A focus on those that go passes to the new ones. */
function drawInto(root, content, names = []) {
  const hadFocus = root.contains(document.activeElement);
  update(root, content, !isReadOnly() && names.length > 0 && h("div", { class: "row" }, names.map(buttonFor))).hidden = !content;
  if (hadFocus && !root.contains(document.activeElement)) (root.querySelector("button") ?? document.getElementById("view")).focus({ preventScroll: true });
}

/** The line under the header: the offer above the library, and the progress wherever results depend on it. */
export function drawObjectsBanner() {
  const [root, { view }, { objects, images, demo }] = [document.getElementById("objects"), here(), libraryFacts()];
  const isOffered = objects === "offered" && images > 0 && !demo && !isReadOnly();
  if (networkBacklog() && WITH_PROGRESS.includes(view)) drawInto(root, ...atWork(networkBacklog()));
  else if (isOffered && view === "library") drawInto(root, h("p", {}, OFFER), ["accept", "decline"]);
  else drawInto(root);
}

/** The same in the Learning view, where it can always be turned on and off. */
export function objectsControls(signal) {
  const root = h("div", { class: "stack objects" });
  const atRest = ({ objects }) => [h("p", {}, AT_REST[objects]), { offered: ["accept"], declined: ["accept"], on: ["undo"] }[objects]];
  keepDrawn("tick", () => drawInto(root, ...(networkBacklog() ? atWork(networkBacklog()) : atRest(libraryFacts()))), signal);
  return root;
}
