/** Moving a lens's marks in and out, and starting over. */

import { call, lensPath, post, postForm } from "../core/api.js";
import { chooseFiles, h, show } from "../core/dom.js";
import { reported } from "../core/notices.js";
import { go } from "../core/router.js";
import { ask } from "../parts/dialogs.js";
import { isReadOnly } from "../parts/sign_in.js";
import { actionButton } from "./actions.js";
import { refreshLenses } from "./current.js";
import { importReport } from "./import_report.js";

/** Gives the `buttons`, and the element in which an import tells its `outcome`. */
export function upkeep(name) {
  const path = lensPath(name);
  const outcome = h("div", { role: "status" });
  const closeReport = () => {
    show(outcome);
    importMarks.focus();
  };
  const importMarks = actionButton("Import marks", async () => {
    const [file] = await chooseFiles({ accept: ".json,.csv" });
    if (!file) return;
    show(outcome, h("section", { class: "card imported" }, h("h2", {}, `Importing “${file.name}”…`), h("progress", { "aria-label": "Importing marks" })));
    try {
      show(outcome, importReport(await postForm(`${path}/import`, { file }), file.name, closeReport));
    } catch (error) {
      show(outcome);
      throw error;
    }
    await refreshLenses();
  });

  function destroyButton(verb, working, act) {
    const content = () => h("p", {}, "All its marks and clicks, and everything it has learned, will be gone for good. Export the marks first to keep a copy.");
    const onclick = reported(async () => {
      if (await ask({ title: `${verb} “${name}”?`, content: content(), confirm: verb, working, dangerous: true, act })) await refreshLenses();
    });
    return h("button", { onclick }, `${verb} this lens`);
  }
  const reset = destroyButton("Reset", "Resetting…", async () => {
    await post(`${path}/reset`);
    show(outcome);
  });
  const remove = destroyButton("Delete", "Deleting…", async () => {
    await call("DELETE", path);
    go("lens", { lens: null }, { replace: true });
  });
  const exportMarks = h("a", { class: "button", href: `api/v1${path}/export?format=json`, download: true }, "Export marks");
  const exportModel = actionButton("Export as ONNX", async () => {
    const reply = await fetch(`api/v1${path}/onnx`);
    if (!reply.ok) throw new Error((await reply.json()).detail);
    const href = URL.createObjectURL(await reply.blob());
    h("a", { href, download: `${name}-${reply.headers.get("Likewise-Metric-Version")}.onnx` }).click();
    URL.revokeObjectURL(href);
  });
  return { buttons: h("div", { class: "row" }, exportMarks, exportModel, !isReadOnly() && [importMarks, reset, name !== "default" && remove]), outcome };
}
