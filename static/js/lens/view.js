/** What a lens has been taught, and what it has made of that. */

import { get, lensPath, post } from "../core/api.js";
import { h, show } from "../core/dom.js";
import { reported } from "../core/notices.js";
import { link } from "../core/router.js";
import { percent } from "../core/words.js";
import { isReadOnly } from "../parts/sign_in.js";
import { flush } from "../search/outbox.js";
import { qualityChart } from "./chart.js";
import { currentLens, onLensChange, refreshLenses } from "./current.js";
import { feedbackHistory } from "./history.js";
import { upkeep } from "./upkeep.js";
import { versionTable } from "./versions.js";

const card = (title, ...content) => h("section", { class: "card" }, h("h2", {}, title), content);

/** The answers of the lens's last test: on topics that it was taught, and on others. */
function estimateTable({ before, after, untaught_before, untaught_after }) {
  const row = (name, ...scores) => h("tr", {}, h("th", { scope: "row" }, name), scores.map((score) => h("td", {}, score === null ? "–" : percent(score))));
  const heading = (name) => h("th", { scope: "col" }, name);
  return [
    h(
      "table",
      { class: "estimate" },
      h("thead", {}, h("tr", {}, ["Last tested on", "Without learning", "With learning"].map(heading))),
      h("tbody", {}, row("Taught topics", before, after), row("Untaught topics", untaught_before, untaught_after)),
    ),
    untaught_after === null && h("p", { class: "quiet" }, "Untaught topics were not tested. That takes feedback on several topics."),
  ];
}

function summary(lens) {
  const figure = (value, name) => h("div", {}, h("dt", {}, name), h("dd", {}, value.toLocaleString("en")));
  return [
    h("dl", { class: "figures" }, figure(lens.judgements, "Searches marked"), figure(lens.similar_pairs, "Right"), figure(lens.dissimilar_pairs, "Wrong"), figure(lens.clicks, "Click records")),
    h("p", {}, lens.summary),
    lens.status !== "ready" && h("progress", { "aria-label": "The lens is at work" }),
    lens.estimate && estimateTable(lens.estimate),
    lens.metric_version > 0 && h("details", {}, h("summary", {}, "Technical details"), h("p", {}, `Recipe: ${lens.recipe}. ${lens.note}`)),
  ];
}

export async function lensView(root, _parameters, signal) {
  await flush();
  await refreshLenses();
  const { name } = currentLens();
  const [state, chart, table] = [h("div", { class: "stack", role: "status" }), h("div"), h("div", { tabindex: -1 })];
  let latest;
  async function draw() {
    const request = (latest = get(`${lensPath(name)}/versions`));
    const versions = (await request).items;
    if (request !== latest) return;
    const hadFocus = table.contains(document.activeElement);
    show(state, summary(currentLens()));
    show(chart, qualityChart(versions));
    show(table, versionTable(currentLens(), versions));
    if (hadFocus) table.focus({ preventScroll: true });
  }
  const learnNow = reported(() => post(`${lensPath(name)}/adapt`).then(refreshLenses));
  const [history] = await Promise.all([feedbackHistory(name, signal), draw()]);
  onLensChange(reported(() => currentLens().name === name && draw()), signal);
  show(
    root,
    h("div", { class: "toolbar" }, h("div", { class: "titles" }, h("h1", {}, `What “${name}” has learned`)), upkeep(name)),
    h(
      "div",
      { class: "sides" },
      card("Progress", state, !isReadOnly() && h("div", { class: "row" }, h("a", { class: "button primary", href: link("teach") }, "Teach it more"), h("button", { onclick: learnNow }, "Learn now"))),
      card("Estimated quality", chart),
      card("Your marks", history),
      card("Versions", table),
    ),
  );
}
