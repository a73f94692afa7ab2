/** Shows work that is under way. */

import { h } from "../core/dom.js";

// Work that is over sooner would only make the message flicker.
const QUIET_MS = 200;

/** Shows `text` among the messages while `action` runs. Resolves with its result. */
export async function whileWorking(text, action) {
  const notice = h("div", { class: "notice working" }, h("p", {}, text));
  const timer = setTimeout(() => document.getElementById("notices").append(notice), QUIET_MS);
  try {
    return await action();
  } finally {
    clearTimeout(timer);
    notice.remove();
  }
}
