/** What a lens has been taught, and what it has made of that. */

import { actionButton } from "../core/actions.js";
import { get, lensPath, post } from "../core/api.js";
import { keepDrawn } from "../core/changes.js";
import { h, show, titles, update } from "../core/dom.js";
import { link } from "../core/router.js";
import { follow, libraryFacts } from "../core/sync.js";
import { counted } from "../core/words.js";
import { progressBar } from "../parts/progress.js";
import { isReadOnly } from "../parts/sign_in.js";
import { flush } from "../search/outbox.js";
import { qualityChart } from "./chart.js";
import { currentLens, refreshLenses } from "./current.js";
import { feedbackHistory } from "./history.js";
import { objectsControls } from "./objects.js";
import { figure, trafficCard } from "./traffic.js";
import { lensUpkeep } from "./upkeep.js";
import { versionInUse, versionTable } from "./versions.js";

const card = (title, ...content) => h("section", { class: "card" }, h("h2", {}, title), content);

function progress(lens) {
  return [
    h("dl", { class: "figures" }, figure(lens.judgements, "Searches marked"), figure(lens.similar_pairs, "Right"), figure(lens.dissimilar_pairs, "Wrong"), figure(lens.clicks, "Click records")),
    h("p", {}, lens.summary),
    lens.lacking > 0 && h("p", {}, `It leaves out ${counted(lens.lacking, "picture")} whose vectors you have not supplied.`),
    lens.status !== "ready" && progressBar(libraryFacts().tasks.find((task) => task.lens === lens.name), "The lens is at work"),
  ];
}

export async function lensView(root, _parameters, signal) {
  await flush();
  await refreshLenses();
  if (signal.aborted) return;
  const { name } = currentLens();
  const [state, inUse] = [h("div", { class: "stack", role: "status" }), h("div", { class: "stack in-use", tabindex: -1 })];
  const [chart, table] = [h("div"), h("div", { tabindex: -1 })];
  const learnNow = actionButton("Learn now", () => post(`${lensPath(name)}/adapt`).then(refreshLenses));

  function drawProgress() {
    update(state, progress(currentLens()));
    learnNow.ariaDisabled = currentLens().status === "adapting";
  }

  async function loadVersions() {
    const lens = currentLens();
    const versions = (await get(`${lensPath(name)}/versions`)).items;
    const active = versions.find((version) => version.active);
    update(inUse, active && versionInUse(lens, active, active === versions.at(-1)));
    update(chart, qualityChart(versions));
    update(table, versionTable(lens, versions));
  }

  keepDrawn(["lenses", "tick"], drawProgress, signal);
  const [history, clicks, traffic] = await Promise.all([feedbackHistory(name, "marks", signal), feedbackHistory(name, "clicks", signal), trafficCard(name, signal), follow("lenses", loadVersions, signal)()]);
  const { buttons, outcome } = lensUpkeep(name);
  show(
    root,
    h("div", { class: "toolbar" }, titles(`What “${name}” has learned`), buttons),
    outcome,
    h(
      "div",
      { class: "sides" },
      h("div", { class: "stack" }, card("Progress", state, !isReadOnly() && h("div", { class: "row" }, h("a", { class: "button primary", href: link("teach") }, "Teach it more"), learnNow)), card("The version in use", inUse), name === "default" && card("Objects", objectsControls(signal))),
      h("div", { class: "stack" }, traffic, card("Estimated quality", chart), card("Versions", table)),
      card("Your marks", history),
      card("Clicks", clicks),
    ),
  );
}
