/** What can be done with any set of pictures: results, a collection, a filtered list or a selection. */

import { get, imagesWith } from "../core/api.js";
import { h } from "../core/dom.js";
import { notify } from "../core/notices.js";
import { counted } from "../core/words.js";
import { actionButton } from "../lens/actions.js";
import { idsOf } from "../library/bulk.js";
import { countMissing } from "../library/missing.js";
import { askForTags, askForTagsByFilter } from "../library/tagging.js";
import { icon } from "./icons.js";
import { isReadOnly } from "./sign_in.js";

const MOST_IN_A_ZIP = 100_000;

/** Asks the server what the set holds now. Only a set of ids has `images`. */
async function lookUp({ ids, filter }) {
  const images = ids && (await imagesWith(ids));
  const total = images ? images.length : (await get("/images", { ...filter, limit: 1 })).total;
  if (!total) throw new Error("There is no picture to do that with.");
  return { set: images ? { ids: idsOf(images) } : { filter }, images, total };
}

/**
 * Posts a form, whose answer the browser streams to disk. `fetch` would hold it in memory, and a link has no room for
 * 10,000 ids. A refusal would replace the page, so the set must have been looked up just before.
 */
function download(kind, set) {
  const input = h("input", { type: "hidden", name: "set", value: JSON.stringify(set) });
  const form = h("form", { method: "post", action: `api/v1/images/${kind}`, hidden: true }, input);
  document.body.append(form);
  form.submit();
  form.remove();
}

async function downloadZip({ set, images, total }) {
  if (total > MOST_IN_A_ZIP) throw new Error(`A zip holds at most ${counted(MOST_IN_A_ZIP, "picture")}. Narrow the set, or use “likewise export copy”.`);
  const missing = images ? images.filter((image) => image.missing).length : await countMissing(set.filter);
  download("zip", set);
  const lacking = missing ? ` ${counted(missing, "file is", "files are")} missing: see MISSING.csv in it.` : "";
  notify(`Downloading a zip of ${counted(total - missing, "picture")}.${lacking}`);
}

/**
 * The buttons Tag, Download and List as CSV. `describe()` gives the set as it is when one is pressed: `{ids}` or `{filter}`.
 * `tag` replaces what the first one does.
 */
export function setActions(describe, { tag } = {}) {
  const withSet = (action) => async () => action(await lookUp(await describe()));
  const askToTag = ({ set, images, total }) => (images ? askForTags(images) : askForTagsByFilter(set.filter, total));
  const button = (name, label, action) => actionButton([icon(name), h("span", { class: "wide" }, label)], action, { class: "set-action", title: label });
  return [
    !isReadOnly() && button("tag", "Tag", tag ?? withSet(askToTag)),
    button("download", "Download", withSet(downloadZip)),
    button("table", "List as CSV", withSet(({ set }) => download("csv", set))),
  ].filter(Boolean);
}
