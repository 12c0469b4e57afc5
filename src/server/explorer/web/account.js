// Signing in, and who is signed in.

import { get, isSignedIn, signIn, signOut } from "./api.js";
import { html, quiet } from "./dom.js";
import { later, unmentioned } from "./loading.js";

export function signInForm(reason, onSignedIn) {
  const input = html("input", { type: "password", placeholder: "client:secret, or a token", "aria-label": "Credential", required: "" });
  const problem = html("p.error", { role: "alert" });
  const onsubmit = (event) => {
    event.preventDefault();
    problem.textContent = "";
    signIn(input.value.trim()).then(onSignedIn, (error) => (problem.textContent = error.message));
  };
  return html("form.sign-in.card", { onsubmit }, html("h1", {}, "Sign in"), reason ? quiet(reason) : null, input, html("button.primary", {}, "Sign in"), problem);
}

/** Nothing on a server that asks for no token. */
export function account() {
  if (!isSignedIn()) return [];
  return [
    later(async () => ["Signed in as ", html("b", {}, (await get("explorer/whoami")).name)], unmentioned),
    html("button", { onclick: () => signOut("You have signed out.") }, "Sign out"),
  ];
}
