/** Tells that the lens has learned, and shows what learning changes for the query in view. */

import { post } from "../core/api.js";
import { h } from "../core/dom.js";
import { notify } from "../core/notices.js";
import { here, link } from "../core/router.js";
import { filterIn } from "../parts/filters.js";
import { onlyIn } from "../search/compare.js";
import { addressOf, examplesIn, inRequest, modifiersIn, usesWords } from "../search/query.js";
import { currentLens, onLearned } from "./current.js";

const MOST_SHOWN = 3;

async function changeFor(examples, filter) {
  const request = { ...inRequest(examples), lens: currentLens().name, filter };
  const [before, after] = await Promise.all([0, undefined].map(async (metric_version) => (await post("/search", { ...request, metric_version })).items));
  const side = (title, hits) => h("figure", {}, h("figcaption", {}, title), hits.slice(0, MOST_SHOWN).map((hit) => h("img", { src: hit.thumbnail, alt: hit.name })));
  return onlyIn(after, before).length > 0 && h("div", { class: "gain" }, side("Before", onlyIn(before, after)), side("After", onlyIn(after, before)));
}

export function announceLearning() {
  onLearned(async () => {
    const { view, parameters } = here();
    if (view === "compare") return;
    const [examples, filter] = [["search", "teach"].includes(view) ? examplesIn(parameters) : [], filterIn(parameters)];
    const hasQuery = examples.length > 0 && !usesWords(examples, modifiersIn(parameters));
    const more = view !== "lens" && h("a", { href: hasQuery ? link("compare", addressOf(examples, filter)) : link("lens") }, "See how");
    const notice = notify("The lens has learned from your marks.", more, 15);
    const pictures = hasQuery && (await changeFor(examples, filter).catch(() => null));
    if (pictures) notice.append(pictures);
  });
}
