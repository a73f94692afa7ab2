/** A storefront's searches and clicks, and the experiment that asks which version shoppers prefer. */

import { call, get, lensPath } from "../core/api.js";
import { h, show } from "../core/dom.js";
import { percent, versionName } from "../core/words.js";
import { isReadOnly } from "../parts/sign_in.js";
import { actionButton } from "./actions.js";
import { currentLens, onLensChange } from "./current.js";

const POLL_MS = 5000;

/** Resolves with a card that follows the traffic, and is hidden while the lens has none. */
export async function trafficCard(name, signal) {
  const [figures, verdict, buttons] = [h("dl", { class: "figures" }), h("p", { role: "status", tabindex: -1 }), h("div", { class: "row" })];
  const rollBack = h("input", { type: "checkbox", checked: true });
  const choice = h("label", { class: "choice" }, rollBack, "Roll back by itself if it clearly loses");
  const card = h("section", { class: "card traffic" }, h("h2", {}, "Shop traffic"), figures, verdict, choice, buttons);
  let [latest, drawn] = [];

  const act = (label, method, body) =>
    actionButton(label, async () => {
      await call(method, `${lensPath(name)}/experiment`, body && { ...body, roll_back: rollBack.checked });
      verdict.focus({ preventScroll: true });
      await load();
    });

  function draw({ searches, click_rate, experiment }) {
    const version = currentLens().metric_version;
    const isRunning = Boolean(experiment && !experiment.ended_at);
    const figure = (value, label) => h("div", {}, h("dt", {}, label), h("dd", {}, value));
    card.hidden = !searches && !experiment;
    show(figures, figure(searches.toLocaleString("en"), "Searches in 30 days"), figure(click_rate === null ? "–" : percent(click_rate), "With a click"), experiment && figure(experiment.searches.toLocaleString("en"), "In the comparison"));
    const idle = version ? `Mix the results of ${versionName(version)} with another’s, and shoppers’ clicks will show which they prefer.` : "Once the lens has learned, shoppers’ clicks can show whether that helped.";
    const text = experiment ? `${isRunning ? "Comparing. " : ""}${experiment.summary}` : idle;
    if (verdict.textContent !== text) verdict.textContent = text;
    const offer = isReadOnly() ? "" : isRunning ? "stop" : Math.min(version, 2) || "";
    choice.hidden = !Number.isInteger(offer);
    // Buttons that stay are not touched, so that they keep the focus and a click under way.
    if (drawn === offer) return;
    drawn = offer;
    const starts = [offer >= 1 && act("Compare with no learning", "PUT", { baseline: 0 }), offer === 2 && act("Compare with the version before", "PUT", {})];
    show(buttons, offer === "stop" ? act("Stop comparing", "DELETE") : starts).hidden = !offer;
  }

  async function load() {
    const request = (latest = get(`${lensPath(name)}/traffic`));
    const traffic = await request;
    if (request === latest) draw(traffic);
  }

  // The user asked for nothing here, and the heartbeat tells of an outage.
  const follow = () => document.hidden || currentLens().name !== name || load().catch(() => {});
  await load();
  if (signal.aborted) return card;
  const timer = setInterval(follow, POLL_MS);
  signal.addEventListener("abort", () => clearInterval(timer));
  onLensChange(follow, signal);
  return card;
}
