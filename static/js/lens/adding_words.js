/** What a search by words shows while its lens cannot do one: the offer to add that, and how far it is. */

import { call, get, lensPath } from "../core/api.js";
import { oneAtATime } from "../core/clicks.js";
import { emptyState, h, show } from "../core/dom.js";
import { here, link, redraw } from "../core/router.js";
import { percent } from "../core/words.js";
import { isReadOnly } from "../parts/sign_in.js";
import { currentLens, knownLenses, onLensChange, refreshLenses } from "./current.js";

const DESCRIPTOR = "siglip";
const readsWords = (descriptor) => [DESCRIPTOR, "siglip2"].includes(descriptor);
const PROGRESS_MS = 700;
const COST =
  "Adding that downloads a model of about 800 MB once, and reads every picture again, which can take hours in a large library. " +
  "Your marks are kept, and searching by picture goes on meanwhile. Afterwards the lens also compares pictures by what they show.";

function progressOf(jobId, signal) {
  const bar = h("progress", { "aria-label": "Pictures read" });
  const words = h("p", {}, "Starting. The first time, the model is downloaded.");
  async function look() {
    // The lens itself tells when the job has ended or failed, so a missed answer costs nothing.
    const job = jobId && (await get(`/jobs/${jobId}`).catch(() => null));
    if (job?.progress) {
      bar.value = job.progress;
      words.textContent = `Reading the pictures: ${percent(job.progress)}`;
    }
    setTimeout(() => signal.aborted || !bar.isConnected || look(), PROGRESS_MS);
  }
  look();
  return h("div", { class: "stack building" }, bar, words);
}

function changeButton(label, problem, withWords = true) {
  const onclick = oneAtATime()(async () => {
    const { name, descriptors } = currentLens();
    const others = descriptors.filter((descriptor) => !readsWords(descriptor));
    const wanted = descriptors.some(readsWords) ? descriptors : [...descriptors, DESCRIPTOR];
    problem.textContent = "";
    try {
      await call("PUT", lensPath(name), { descriptors: withWords ? wanted : others });
      await refreshLenses();
    } catch (error) {
      problem.textContent = `The lens cannot be changed. ${error.message}`;
    }
  });
  return !isReadOnly() && h("button", { class: withWords && "primary", onclick }, label);
}

function stateOf(lens, problem, signal) {
  const cannot = `The lens “${lens.name}” cannot search by words yet`;
  if (!lens.descriptors.some(readsWords)) {
    const text = isReadOnly() ? "Someone who may change this library can add that." : COST;
    return emptyState(cannot, text, changeButton("Add words to this lens", problem));
  }
  if (lens.status !== "ready") {
    const text = "The results appear here when it is done. You can leave this page meanwhile.";
    return emptyState(`Preparing “${lens.name}” for words`, text, progressOf(lens.job_id, signal));
  }
  if (lens.error) {
    problem.textContent = lens.error;
    const giveUp = !lens.descriptors.every(readsWords) && changeButton("Do without words", problem, false);
    return emptyState("Adding words failed", "Your pictures and marks are kept.", changeButton("Try again", problem), giveUp);
  }
  if (lens.pinned) {
    const versions = h("a", { class: "button", href: link("lens", { lens: lens.name }) }, "See its versions");
    return emptyState(cannot, "It is rolled back to a version from before it knew words.", versions);
  }
  return emptyState("Nothing to search yet", "Add some pictures first.", h("a", { class: "button", href: link("library") }, "Go to the library"));
}

/** Draws the view anew as soon as the lens can search by words. `asked` is the query as a phrase. */
export function offerWords(root, asked, signal) {
  const [state, others] = [h("div", { tabindex: -1 }), h("div", { class: "row centre" })];
  const problem = h("p", { class: "problem", role: "alert" });
  const announcer = h("p", { class: "unseen", role: "status" });
  const useOther = ({ name }) => h("a", { class: "button", href: link(here().view, { ...here().all, lens: name }) }, `Search with “${name}”`);
  let drawn;
  function draw() {
    const lens = currentLens();
    if (lens.searches_words) return redraw();
    const able = knownLenses().filter((other) => other.searches_words).slice(0, 3);
    const now = JSON.stringify([lens.descriptors, lens.job_id, lens.error, lens.pinned, able.map(({ name }) => name)]);
    if (now === drawn) return;
    const hadFocus = state.contains(document.activeElement);
    problem.textContent = "";
    show(state, stateOf(lens, problem, signal));
    show(others, able.map(useOther));
    if (drawn) announcer.textContent = state.querySelector("h2").textContent;
    if (hadFocus) state.focus({ preventScroll: true });
    drawn = now;
  }
  onLensChange(draw, signal);
  draw();
  show(root, h("h1", {}, `Search for ${asked}`), h("div", { class: "stack offer" }, state, problem, others, announcer));
}
