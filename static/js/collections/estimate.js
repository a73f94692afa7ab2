/** How large and how right a collection is, in words. */

import { h } from "../core/dom.js";
import { counted, percent } from "../core/words.js";

const STATES = { sorting: "Sorting the library…", waiting: "Waiting until its lens has seen every picture…" };

export const sizeOf = (collection) => `${counted(collection.count, "picture")}${collection.new ? `, ${collection.new.toLocaleString("en")} new` : ""}`;

export const stateOf = ({ status, error }) => error ?? STATES[status] ?? "Up to date.";

export function estimateOf({ estimate }) {
  const line = (name, meaning) => {
    const range = estimate[`${name}_interval`]?.map(percent);
    const spread = range && range[0] !== range[1] && h("span", { class: "quiet whole" }, `(${range.join(" to ")})`);
    return range && h("p", {}, ...meaning(h("b", {}, percent(estimate[name]))), " ", spread);
  };
  return [
    line("precision", (share) => ["About ", share, " are right"]),
    line("recall", (share) => ["It has about ", share, " of all that belong"]),
    estimate.note && h("p", { class: "quiet" }, estimate.note),
  ];
}
