/** What a lens has been taught, what it has made of that, and how it does in a shop. */

import { actionButton, writeButton } from "../core/actions.js";
import { call, get, isReadOnly, lensPath, post } from "../core/api.js";
import { keepDrawn } from "../core/changes.js";
import { h, show, titles, update } from "../core/dom.js";
import { link } from "../core/router.js";
import { follow, libraryFacts } from "../core/sync.js";
import { counted, percent, versionName } from "../core/words.js";
import { aspectBars, aspectSliders, byName, mixInWords, namesIn, weightsIn } from "../parts/aspects.js";
import { ask } from "../parts/dialogs.js";
import { networkBacklog, progressBar, stateOf } from "../parts/progress.js";
import { indexControls } from "../regions/index.js";
import { flush } from "../search/outbox.js";
import { currentLens, refreshLenses } from "./current.js";
import { feedbackHistory } from "./history.js";
import { objectsControls } from "./networks.js";
import { lensUpkeep } from "./upkeep.js";
import { isAsSet, qualityChart, versionInUse, versionTable } from "./versions.js";

/** One large number with its name, for a `dl` of the class "figures". */
const figure = (value, name) => h("div", {}, h("dt", {}, name), h("dd", {}, value.toLocaleString("en")));

/** Resolves with a card of a shop's searches, clicks and experiment. It is hidden while the lens has no traffic. */
async function trafficCard(name, signal) {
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

/** A card of the shares that the lens gives the aspects now, and of where its learning starts. It is hidden if the lens has none. */
function mixCard(name, signal) {
  const content = h("div", { class: "stack", tabindex: -1 });
  const card = h("section", { class: "card" }, h("h2", {}, "What it goes by"), content);
  const startFrom = (aspects) => call("PUT", lensPath(name), { aspects }).then(refreshLenses);

  function askForStart() {
    const { aspects, start } = currentLens();
    const sliders = aspectSliders(byName(namesIn(aspects), (aspect) => (start ?? aspects)[aspect] ?? 0));
    const about = h("p", {}, "The lens starts from these shares, and moves away from them as far as your marks say.");
    return ask({ title: "Where learning starts", content: [about, sliders], confirm: "Save", working: "Saving…", act: (form) => startFrom(weightsIn(form)) });
  }

  function draw() {
    const { aspects, start } = currentLens();
    card.hidden = !namesIn(aspects).length;
    const buttons = [writeButton("Set where it starts", askForStart, { id: "set-start" }), start && writeButton("Use the usual start", () => startFrom(null))];
    update(content, aspectBars(aspects, "Shares in use"), start && h("p", {}, `Its learning starts from ${mixInWords(start)}.`), !isReadOnly() && h("div", { class: "row" }, buttons));
  }
  keepDrawn("lenses", draw, signal);
  return card;
}

export async function lensView(root, _parameters, signal) {
  await flush();
  await refreshLenses();
  if (signal.aborted) return;
  const { name } = currentLens();
  const [state, inUse] = [h("div", { class: "stack", role: "status" }), h("div", { class: "stack in-use", tabindex: -1 })];
  const [chart, table] = [h("div"), h("div", { tabindex: -1 })];
  const mix = h("div", { class: "holder" }, mixCard(name, signal));
  const learnNow = actionButton("Learn now", () => post(`${lensPath(name)}/adapt`).then(refreshLenses));

  function drawProgress() {
    const lens = currentLens();
    const figures = h("dl", { class: "figures" }, figure(lens.judgements, "Searches marked"), figure(lens.similar_pairs, "Right"), figure(lens.dissimilar_pairs, "Wrong"), figure(lens.clicks, "Click records"), lens.things > 0 && figure(lens.things, "Things marked"));
    const lacking = lens.lacking > 0 && h("p", {}, `It leaves out ${counted(lens.lacking, "picture")} whose vectors you have not supplied.`);
    const bar = lens.status !== "ready" && !(lens.status === "building" && networkBacklog()) && progressBar(libraryFacts().tasks.find((task) => task.lens === name), "The lens is at work");
    update(state, figures, stateOf(lens) && h("p", {}, stateOf(lens)), lacking, bar);
    learnNow.ariaDisabled = lens.status === "adapting";
  }

  async function loadVersions() {
    const lens = currentLens();
    const versions = (await get(`${lensPath(name)}/versions`)).items;
    const active = versions.find((version) => version.active);
    update(inUse, active && versionInUse(lens, active, active === versions.at(-1)));
    // Until the new descriptors are ready, the lens's shares are not those that searches use.
    mix.hidden = Boolean(active) && !active.metric_version && !isAsSet(lens, active);
    update(chart, qualityChart(versions));
    update(table, versionTable(lens, versions));
  }

  keepDrawn(["lenses", "tick"], drawProgress, signal);
  const [history, clicks, traffic, inside] = await Promise.all([feedbackHistory(name, "marks", signal), feedbackHistory(name, "clicks", signal), trafficCard(name, signal), !isReadOnly() && indexControls(signal), follow("lenses", loadVersions, signal)()]);
  const card = (title, ...content) => h("section", { class: "card" }, h("h2", {}, title), content);
  const { buttons, outcome } = lensUpkeep(name);
  show(
    root,
    h("div", { class: "toolbar" }, titles(`What “${name}” has learned`), buttons),
    outcome,
    h(
      "div",
      { class: "sides" },
      h("div", { class: "stack" }, card("Progress", state, !isReadOnly() && h("div", { class: "row" }, h("a", { class: "button primary", href: link("teach") }, "Teach it more"), learnNow)), mix, card("The version in use", inUse), name === "default" && !isReadOnly() && card("Objects", objectsControls(signal)), inside && card("Inside pictures", inside)),
      h("div", { class: "stack" }, traffic, card("Estimated quality", chart), card("Versions", table)),
      card(isReadOnly() ? "Marks" : "Your marks", history),
      card("Clicks", clicks),
    ),
  );
}
