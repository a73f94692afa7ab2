/** The aspects that a search goes by: the buttons that choose them, and their form in the address, `aspect=colour*2&aspect=shape`. */

import { writeButton } from "../core/actions.js";
import { post } from "../core/api.js";
import { keepDrawn } from "../core/changes.js";
import { h, update } from "../core/dom.js";
import { change } from "../core/router.js";
import { follow } from "../core/sync.js";
import { percent } from "../core/words.js";
import { currentLens } from "../lens/current.js";
import { offerAspects } from "../lens/networks.js";
import { keepAsLens } from "../lens/upkeep.js";
import { ASPECTS, aspectSliders, byName, mixInWords, namesIn, sharesOf, weightsIn } from "../parts/aspects.js";
import { ask } from "../parts/dialogs.js";
import { inRequest } from "./query.js";

/** The `weights` that an address gives, and a sentence on its first `fault`. What makes no sense is left out. */
export function mixIn(parameters) {
  const [weights, faults] = [{}, []];
  for (const text of parameters.getAll("aspect").filter(Boolean)) {
    const [, name, weight = "1"] = text.match(/^([^*]*)(?:\*(.*))?$/s);
    if (!ASPECTS.includes(name)) faults.push(`The address asks for the same “${name}”, which is not colour, pattern, shape or subject.`);
    else if (!/^\d{1,9}(\.\d{1,9})?$/.test(weight) || !Number(weight)) faults.push(`The address gives ${name} the weight “${weight}”, which is no number above 0.`);
    else weights[name] = Number(weight);
  }
  return { weights, fault: faults[0] };
}

const inAddress = (weights) => ({ aspect: namesIn(weights).map((name) => (weights[name] === 1 ? name : `${name}*${weights[name]}`)) });

/** Those of the weights that the current lens can search by, or null if there are none. */
function usable(weights) {
  const names = namesIn(weights).filter((name) => name in currentLens().aspects);
  return names.length ? byName(names, (name) => weights[name]) : null;
}

/** Starts a search by the weights. While the lens still reads the pictures for one of them, its own ranking stands in. */
export async function startBy(weights, session) {
  session.aspects = usable(weights);
  try {
    await session.start();
  } catch (error) {
    if (!error.isEarly || !session.aspects) throw error;
    session.aspects = null;
    await session.start();
  }
}

/** Searches again as soon as the lens can go by other aspects of the weights than the results do. */
function followLens(weights, session) {
  async function check() {
    const aspects = usable(weights);
    if (namesIn(aspects).join() === namesIn(session.aspects).join()) return;
    const isReady = await post("/search", { ...inRequest(session.examples), lens: session.lens, aspects, k: 1 }).catch((error) => (error.isEarly ? false : Promise.reject(error)));
    if (isReady && !session.signal.aborted) change({}, { replace: true });
  }
  follow(["lenses", "tick"], check, session.signal);
}

/** The weights with one aspect more or less. One that joins counts as much as the others do on average. */
function toggled(weights, name) {
  const others = namesIn(weights).filter((other) => other !== name);
  const kept = byName(others, (other) => (others.length === 1 ? 1 : weights[other]));
  if (name in weights) return kept;
  const mean = others.reduce((sum, other) => sum + kept[other], 0) / others.length;
  return { ...kept, [name]: Math.round(mean) || 1 };
}

const goBy = (weights) => change(inAddress(weights));

async function weigh(weights) {
  const chosen = await ask({ title: "How much does each count?", content: aspectSliders(weights), confirm: "Search", act: weightsIn });
  if (chosen) await goBy(chosen);
}

function keepButton(label, weights) {
  const switchTo = (lens) => change({ lens, aspect: null, refined: null });
  return writeButton(label, () => keepAsLens(weights, switchTo), { class: "plain" });
}

/** The buttons above a search's results, with the lines on what the lens lacks and on the mix that marks have found. */
export function mixControls(session, { weights, fault }) {
  const [chosen, shares] = [namesIn(weights), sharesOf(weights)];
  const lacking = chosen.filter((name) => !session.aspects?.[name]);
  function toggle(name) {
    const attributes = { id: `same-${name}`, "aria-pressed": name in weights, onclick: () => goBy(toggled(weights, name)) };
    return h("button", attributes, h("span", {}, h("span", { class: "same" }, "Same "), name), chosen.length > 1 && name in weights && h("small", {}, percent(shares[name])));
  }
  const own = h("button", { id: "same-lens", "aria-pressed": !chosen.length, title: "Rank as the lens has learned to", onclick: () => goBy({}) }, "Overall");
  const extras = [
    chosen.length > 1 && h("button", { id: "weigh", class: "plain", "aria-haspopup": "dialog", onclick: () => weigh(weights) }, "Weigh"),
    chosen.length > 0 && !lacking.length && keepButton("Keep as a lens", weights),
  ];
  const found = h("p", { class: "row found-mix", role: "status" });

  function draw() {
    const mix = !session.aspects && session.list.mix;
    update(found, mix ? [h("span", {}, `Your marks here go by ${mixInWords(mix)}.`), keepButton("Keep this as a lens", mix)] : null);
  }
  keepDrawn("marks", draw, session.signal);
  followLens(weights, session);
  const meanwhile = `These results go by ${session.aspects ? mixInWords(session.aspects) : "overall likeness"}.`;
  return h(
    "div",
    { class: "stack mix" },
    h("div", { class: "row" }, h("div", { class: "toggles", role: "group", "aria-label": "What the results have in common" }, own, ASPECTS.map(toggle)), extras),
    fault && h("p", { class: "problem", role: "alert" }, `${fault} ${meanwhile}`),
    lacking.length > 0 && offerAspects(lacking, meanwhile, session.signal),
    found,
  );
}
