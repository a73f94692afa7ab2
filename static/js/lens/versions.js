/** What the lens has been, and the way back to each. */

import { call, lensPath } from "../core/api.js";
import { h } from "../core/dom.js";
import { moment, percent, versionName } from "../core/words.js";
import { isReadOnly } from "../parts/sign_in.js";
import { actionButton } from "./actions.js";
import { refreshLenses } from "./current.js";

export function versionTable(lens, versions) {
  const pin = (method, body) => () => call(method, `${lensPath(lens.name)}/pin`, body).then(refreshLenses);
  const withClicks = versions.some((version) => version.clicks);
  const row = ({ metric_version, active, estimate, pairs, clicks, created_at }) => {
    const rollBack = actionButton("Roll back", pin("PUT", { metric_version }), { "aria-label": `Roll back to ${versionName(metric_version)}` });
    return h(
      "tr",
      {},
      h("th", { scope: "row" }, versionName(metric_version)),
      h("td", { class: "wide-only" }, metric_version ? moment(created_at) : ""),
      h("td", {}, pairs.toLocaleString("en")),
      withClicks && h("td", { class: "wide-only" }, clicks.toLocaleString("en")),
      h("td", {}, estimate ? percent(estimate.after) : "–"),
      h("td", {}, active ? h("b", {}, "In use") : !isReadOnly() && rollBack),
    );
  };
  const heading = (name, attributes) => h("th", { scope: "col", ...attributes }, name);
  return [
    lens.pinned &&
      h("p", { class: "row banner" }, `Rolled back to ${versionName(lens.metric_version)}. New marks are kept, but searches do not use them.`, !isReadOnly() && actionButton("Use the latest again", pin("DELETE"))),
    h(
      "table",
      {},
      h("thead", {}, h("tr", {}, heading("Version"), heading("Learned", { class: "wide-only" }), heading("Marks"), withClicks && heading("Click records", { class: "wide-only" }), heading("Quality"), heading(h("span", { class: "unseen" }, "Action")))),
      h("tbody", {}, versions.filter((version) => version.usable).reverse().map(row)),
    ),
  ];
}
