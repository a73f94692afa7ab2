/** The least closeness that results must have. It lives in the address, as a percentage. */

import { field, select } from "../core/dom.js";
import { change } from "../core/router.js";

const STEPS = [90, 80, 70, 60, 50, 40, 30, 20, 10];

/** 0 if the address has none, or none that makes sense. */
export const cutoffIn = (parameters) => (/^(100|\d\d?)$/.test(parameters.get("closeness")) ? Number(parameters.get("closeness")) : 0);

export function cutoffControl(cutoff) {
  const steps = [...new Set([...STEPS, cutoff])].filter(Boolean).sort((a, b) => b - a);
  const options = [[0, "Any"], ...steps.map((step) => [step, `${step}% or more`])];
  const onchange = (event) => change({ closeness: Number(event.target.value) || null });
  return field("Closeness", select(options, cutoff, { id: "closeness", onchange }));
}
