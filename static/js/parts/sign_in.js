/** Signing in and out, where the server has a token. */

import { reported } from "../core/actions.js";
import { call, get, post, user } from "../core/api.js";
import { onChange } from "../core/changes.js";
import { field, h, labelled, show } from "../core/dom.js";

/** Starts the page again if its user is another by now: nothing of the last one may stay in view. */
async function followSession() {
  const now = await get("/session").catch(() => user);
  if (now.role === user.role) return;
  document.body.hidden = true;
  location.reload();
}

/** A browser may keep this very page for Back. It is put away blank, and starts again when it returns. */
function guardHistory() {
  addEventListener("pagehide", ({ persisted }) => (document.body.hidden ||= persisted));
  addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
}

/** Resolves once the user may use the library. */
export async function signIn() {
  Object.assign(user, await get("/session"));
  onChange("session", followSession);
  if (user.needs_token) guardHistory();
  if (user.role) return;
  const token = h("input", { type: "password", required: true, autocomplete: "current-password" });
  const problem = h("p", { class: "problem", role: "alert" });
  const { promise: signedIn, resolve } = Promise.withResolvers();
  const onsubmit = () => post("/session", { token: token.value }).then(resolve, (error) => (problem.textContent = error.message));
  const form = h(
    "form",
    { class: "card sign-in", onsubmit },
    h("h1", {}, "likewise"),
    h("p", {}, "This library needs a token. If the server made its own, ", h("code", {}, "likewise token"), " prints it there."),
    field("Token", token),
    h("button", { class: "primary" }, "Sign in"),
    problem,
  );
  show(document.getElementById("view"), form);
  token.focus();
  Object.assign(user, await signedIn);
}

/** `before()` is waited for while the user is still signed in. */
export function signOutButton(before) {
  async function signOut() {
    try {
      await before();
      await call("DELETE", "/session");
    } catch (error) {
      // It stays when the server is back, since that signs nobody out.
      throw { message: `You are still signed in. ${error.isOutage ? "The request did not reach the server." : error.message} Press “Sign out” again.`, lasts: true };
    }
  }
  return user.needs_token && h("button", { "aria-label": "Sign out", title: "Sign out", onclick: reported(signOut) }, labelled("leave", "Sign out"));
}
