/** Leads a newcomer through the demo: four searches that go wrong, and then one that was never marked. */

import { get } from "../core/api.js";
import { onChange } from "../core/changes.js";
import { h, update } from "../core/dom.js";
import { here, link } from "../core/router.js";
import { currentLens } from "../lens/current.js";
import { examplesIn, searchLink } from "../search/query.js";

const STEPS = [
  { file: "cat-gold-3.jpg", subject: "cat", remark: "You want cats, but most of these only share the colour." },
  { file: "coffee-green-1.jpg", subject: "cup", remark: "The same mistake." },
  { file: "photographer-blue-3.jpg", subject: "photographer", remark: "Two to go." },
  { file: "pagoda-red-2.jpg", subject: "pagoda", remark: "The last one." },
];
const UNMARKED = "astronaut-teal-5.jpg";

export async function startTour() {
  const { items } = await get("/images", { order: "asc", limit: 300 });
  const ids = [...STEPS.map((step) => step.file), UNMARKED].map((file) => items.find((image) => image.name === file)?.id);
  if (!ids.every(Boolean)) return;
  const banner = document.getElementById("tour");

  /** A sentence, and the words and address of the way on. */
  function advice() {
    const { view, parameters } = here();
    const { metric_version: hasLearned, judgements, status } = currentLens();
    const place = ids.findIndex((id) => examplesIn(parameters).join() === String(id));
    const outcome = ["See what it learned", link("compare", { image: ids.at(-1) })];
    if (view === "search" && STEPS[place]) {
      const next = STEPS[place + 1] ? ["Next search", searchLink([ids[place + 1]])] : outcome;
      return [`${place + 1} of ${STEPS.length}. ${STEPS[place].remark} Press Right under every ${STEPS[place].subject}.`, ...next];
    }
    if (view === "compare" && place === STEPS.length) {
      if (hasLearned) return ["This search had no marks of its own. What you taught carries over to every search.", "Try any picture", link("library")];
      if (status !== "ready") return ["In a moment, this shows a search that you have not marked."];
      return ["It needs more marks: all the right results of four searches.", "Go through them again", searchLink([ids[0]])];
    }
    if (view !== "library") return [];
    if (hasLearned) return ["The lens has learned from your marks. Click any picture to search with it.", ...outcome];
    const start = searchLink([ids[judgements % STEPS.length]]);
    return ["This demo has ten subjects in six tints, and does not know yet which of the two you mean by “similar”.", "Show me a search that goes wrong", start];
  }

  onChange(["lenses", "navigated"], () => {
    const [sentence, action, href] = advice();
    update(banner, h("p", {}, sentence), action && h("a", { class: "button primary", href }, action)).hidden = !sentence;
  });
}
