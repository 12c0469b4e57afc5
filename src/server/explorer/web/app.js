// Shows the page that the URL names, beside the sidebar, or else asks to sign in.

import { account, signInForm } from "./account.js";
import { html } from "./dom.js";
import { failure, later, retryAll } from "./loading.js";
import { overview } from "./overview.js";
import { levelsOf, place } from "./place.js";
import { markCurrent, sidebar } from "./sidebar.js";
import { tablePage } from "./table.js";
import { viewPage } from "./view.js";

const [page, catalog, footer, menu] = ["page", "catalog", "account", "menu"].map((id) => document.getElementById(id));
const isAskingToSignIn = () => page.querySelector("form.sign-in") !== null;

function pageAt(state) {
  const levels = levelsOf(state);
  if (levels.length && state.table) return tablePage(levels, state);
  return levels.length && state.view ? viewPage(levels, state.view) : overview(levels, state);
}

function show() {
  const state = place();
  document.title = `${state.table ?? state.view ?? "Catalog"} · bergy`;
  menu.ariaExpanded = "false";
  markCurrent();
  page.replaceChildren(later(() => pageAt(state), (error) => failure(error, html("a.link", { href: "#" }, "Go to the front page"))));
}

function start() {
  catalog.replaceChildren(...sidebar());
  footer.replaceChildren(...account());
  show();
}

function askToSignIn({ detail: reason }) {
  if (isAskingToSignIn()) return;
  catalog.replaceChildren();
  footer.replaceChildren();
  page.replaceChildren(signInForm(reason, start));
  page.querySelector("input").focus();
}

function focusSearch(event) {
  if (event.key !== "/" || event.target.matches("input")) return;
  event.preventDefault();
  catalog.querySelector("input")?.focus();
}

menu.addEventListener("click", () => (menu.ariaExpanded = String(menu.ariaExpanded !== "true")));
window.addEventListener("hashchange", () => isAskingToSignIn() || show());
window.addEventListener("signed-out", askToSignIn);
window.addEventListener("online", retryAll);
window.addEventListener("keydown", focusSearch);
start();
