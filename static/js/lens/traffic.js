/** A storefront's searches and clicks, and the experiment that asks which version shoppers prefer. */

import { writeButton } from "../core/actions.js";
import { call, get, lensPath } from "../core/api.js";
import { h, show, update } from "../core/dom.js";
import { follow } from "../core/sync.js";
import { percent, versionName } from "../core/words.js";
import { currentLens } from "./current.js";

/** One large number with its name, for a `dl` of the class "figures". */
export const figure = (value, name) => h("div", {}, h("dt", {}, name), h("dd", {}, value.toLocaleString("en")));

/** Resolves with a card that follows the traffic, and is hidden while the lens has none. */
export async function trafficCard(name, signal) {
  const [figures, verdict, buttons] = [h("dl", { class: "figures" }), h("p", { role: "status", tabindex: -1 }), h("div", { class: "row" })];
  const rollBack = h("input", { type: "checkbox", checked: true });
  const choice = h("label", { class: "choice" }, rollBack, "Roll back by itself if it clearly loses");
  const card = h("section", { class: "card traffic" }, h("h2", {}, "Shop traffic"), figures, verdict, choice, buttons);

  const act = (label, method, body) =>
    writeButton(label, async () => {
      await call(method, `${lensPath(name)}/experiment`, body && { ...body, roll_back: rollBack.checked });
      verdict.focus({ preventScroll: true });
      await refresh();
    });

  async function load() {
    const { searches, click_rate, experiment } = await get(`${lensPath(name)}/traffic`);
    const version = currentLens().metric_version;
    const isRunning = Boolean(experiment && !experiment.ended_at);
    card.hidden = !searches && !experiment;
    show(figures, figure(searches, "Searches in 30 days"), figure(click_rate === null ? "–" : percent(click_rate), "With a click"), experiment && figure(experiment.searches, "In the comparison"));
    const idle = version ? `Mix the results of ${versionName(version)} with another’s, and shoppers’ clicks will show which they prefer.` : "Once the lens has learned, shoppers’ clicks can show whether that helped.";
    update(verdict, experiment ? `${isRunning ? "Comparing. " : ""}${experiment.summary}` : idle);
    const starts = [act("Compare with no learning", "PUT", { baseline: 0 }), act("Compare with the version before", "PUT", {})].slice(0, version);
    update(buttons, isRunning ? act("Stop comparing", "DELETE") : starts);
    buttons.hidden = !buttons.children.length;
    choice.hidden = buttons.hidden || isRunning;
    // A shopper's search changes nothing that the poller sees.
    return !card.hidden;
  }

  const refresh = follow("activity", load, signal);
  await refresh();
  return card;
}
