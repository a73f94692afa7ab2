/** Moving a lens's marks in and out, and starting over. */

import { call, lensPath, post, postForm } from "../core/api.js";
import { chooseFiles, h } from "../core/dom.js";
import { notify, reported } from "../core/notices.js";
import { go } from "../core/router.js";
import { counted } from "../core/words.js";
import { ask } from "../parts/dialogs.js";
import { isReadOnly } from "../parts/sign_in.js";
import { refreshLenses } from "./current.js";

const showAgain = () => refreshLenses().then(() => go("lens", {}, { replace: true }));

export function upkeep(name) {
  const path = lensPath(name);
  const importMarks = reported(async () => {
    const [file] = await chooseFiles({ accept: ".json,.csv" });
    if (!file) return;
    const { judgements, pairs } = await postForm(`${path}/import`, { file });
    const skipped = judgements.skipped + pairs.skipped;
    notify(`Imported ${counted(judgements.imported, "search", "searches")} and ${counted(pairs.imported, "pair")}.${skipped ? ` Skipped ${skipped} whose pictures are not here.` : ""}`);
    await showAgain();
  });
  const destroying = (title, confirm, act) =>
    reported(async () => {
      const content = h("p", {}, "All its marks and clicks, and everything it has learned, will be gone for good. Export the marks first to keep a copy.");
      if (!(await ask({ title, content, confirm, dangerous: true, act }))) return;
      await showAgain();
    });
  const exportMarks = h("a", { class: "button", href: `api/v1${path}/export?format=json`, download: true }, "Export marks");
  if (isReadOnly()) return exportMarks;
  return h(
    "div",
    { class: "row" },
    exportMarks,
    h("button", { onclick: importMarks }, "Import marks"),
    h("button", { onclick: destroying(`Reset “${name}”?`, "Reset", () => post(`${path}/reset`)) }, "Reset this lens"),
    name !== "default" && h("button", { onclick: destroying(`Delete “${name}”?`, "Delete", () => call("DELETE", path)) }, "Delete this lens"),
  );
}
