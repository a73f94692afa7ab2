/** How close a search's results must be, and in what order they stand: `closeness=60&sort=newest` in the address. */

import { field, select } from "../core/dom.js";
import { change } from "../core/router.js";

const CUTOFFS = [90, 80, 70, 60, 50, 40, 30, 20, 10];
const MOST_SORTED = 1000;
export const SORTS = { newest: ["Newest first", "desc"], oldest: ["Oldest first", "asc"] };

/** The `cutoff`, which is the least closeness in percent, and the `sort` by date, if any. What makes no sense is left out. */
export function orderIn(parameters) {
  const [closeness, sort] = [parameters.get("closeness"), parameters.get("sort")];
  return { cutoff: /^(100|\d\d?)$/.test(closeness) ? Number(closeness) : 0, sort: Object.hasOwn(SORTS, sort) ? sort : null };
}

export function orderInWords({ cutoff, sort, list }) {
  if (!sort) return cutoff ? `Closest first, down to ${cutoff}%.` : "Closest first.";
  if (!cutoff) return `${SORTS[sort][0]}, among the closest.`;
  if (list.total >= MOST_SORTED) return `${SORTS[sort][0]}, among the ${MOST_SORTED.toLocaleString("en")} closest.`;
  return `${SORTS[sort][0]}, among all at ${cutoff}% or more.`;
}

export function orderControls(session) {
  const { cutoff, sort } = session;
  const steps = [...new Set([...CUTOFFS, cutoff])].filter(Boolean).sort((a, b) => b - a);
  function cutOff({ target }) {
    const closeness = Number(target.value) || null;
    change({ closeness, sort: closeness && sort });
  }
  // Without a cut-off, the newest would be any picture at all. So one is set where the list in view ends. It is
  // none of the usual steps, by which it is told from the user's own, and goes with the order by date.
  function sortBy({ target }) {
    const least = Math.round(100 * Math.min(1, ...session.hits.map((hit) => hit.closeness)));
    const closeness = target.value ? cutoff || Math.max(1, least - CUTOFFS.includes(least)) : CUTOFFS.includes(cutoff) ? cutoff : null;
    change({ sort: target.value, closeness });
  }
  const sorts = Object.entries(SORTS).map(([name, [label]]) => [name, label]);
  return [
    field("Closeness", select([[0, "Any"], ...steps.map((step) => [step, `${step}% or more`])], cutoff, { id: "closeness", onchange: cutOff })),
    field("Sort", select([["", "Closest first"], ...sorts], sort ?? "", { id: "sort", onchange: sortBy })),
  ];
}
