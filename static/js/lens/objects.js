/** The offer to recognise objects, and how far the networks are. All of it is drawn from the library's facts. */

import { call } from "../core/api.js";
import { onChange } from "../core/changes.js";
import { h, show } from "../core/dom.js";
import { libraryFacts, refreshFacts } from "../core/heartbeat.js";
import { here } from "../core/router.js";
import { counted, timeLeft } from "../core/words.js";
import { isReadOnly } from "../parts/sign_in.js";
import { actionButton } from "./actions.js";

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

function progressInWords({ stage, done, total, seconds_left, error }) {
  const left = seconds_left === null ? "" : `, ${timeLeft(seconds_left)}`;
  const count = `${done.toLocaleString("en")} of ${counted(total, "picture")}`;
  return {
    downloading: `Downloading the model: ${Math.floor(done / 1e6)} of ${Math.round(total / 1e6)} MB${left}.`,
    describing: `Recognising objects: ${count}${left}.`,
    importing: `Objects are recognised in ${count}. The rest follow once the folder is read.`,
    paused: `Paused: objects are recognised in ${count}.`,
    failed: `Recognising objects has stopped at ${count}. ${error}`,
  }[stage];
}

function atWork({ describing, objects }) {
  const next = { paused: "resume", failed: "retry" }[describing.stage] ?? "pause";
  return { text: progressInWords(describing), buttons: objects === "on" ? [next, "undo"] : [next], work: describing };
}

function buttonFor(name) {
  const [label, change, kind] = BUTTONS[name];
  return actionButton(label, () => call("PATCH", "/library", change).then(refreshFacts), { class: kind });
}

/** Keeps `root` showing what `describe` makes of the facts, or hidden if that is nothing. Returns what redraws it. */
function follow(root, describe, signal) {
  const [words, bar, row] = [h("p"), h("progress", { "aria-label": "Recognising objects" }), h("div", { class: "row" })];
  let drawn;
  function draw() {
    const shown = describe(libraryFacts());
    const hadFocus = root.contains(document.activeElement);
    const buttons = !shown || isReadOnly() ? [] : shown.buttons;
    root.hidden = !shown;
    words.textContent = shown?.text ?? "";
    bar.hidden = !shown?.work;
    if (shown?.work) Object.assign(bar, { max: shown.work.total, value: shown.work.done });
    // Buttons that stay are not touched, so that they keep the focus and a click under way.
    if (drawn === buttons.join()) return;
    drawn = buttons.join();
    show(row, buttons.map(buttonFor)).hidden = !buttons.length;
    if (hadFocus) (row.firstChild ?? document.getElementById("view")).focus({ preventScroll: true });
  }
  show(root, words, bar, row);
  onChange("library", draw, signal);
  draw();
  return draw;
}

/** The line under the header: the offer above the library, and the progress wherever results depend on it. */
export function startObjectsBanner() {
  const draw = follow(document.getElementById("objects"), (facts) => {
    const { view } = here();
    if (facts.describing) return WITH_PROGRESS.includes(view) && atWork(facts);
    const isOffered = facts.objects === "offered" && facts.images > 0 && !facts.demo && !isReadOnly();
    return isOffered && view === "library" && { text: OFFER, buttons: ["accept", "decline"] };
  });
  addEventListener("navigated", draw);
}

/** The same in the Learning view, where it can always be turned on and off. */
export function objectsControls(signal) {
  const root = h("div", { class: "stack objects" });
  const buttons = { offered: ["accept"], declined: ["accept"], on: ["undo"] };
  follow(root, (facts) => (facts.describing ? atWork(facts) : { text: AT_REST[facts.objects], buttons: buttons[facts.objects] ?? [] }), signal);
  return root;
}
