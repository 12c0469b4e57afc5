// The page's state is in its URL, so that any view can be shared.

import { entryPath, get, joined, namespacePath, signIn } from "./api.js";
import { card, facts, folder, html, later, paged } from "./dom.js";
import { schemaGrid } from "./schema.js";
import { tablePage } from "./table.js";

const NAMES_PER_PAGE = 200;
const page = document.getElementById("page");
const place = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

function entryLink(levels, kind, name) {
  return html(`a.entry.${kind}`, { href: `#${new URLSearchParams({ namespace: joined(levels), [kind]: name })}` }, name);
}

async function namespaceContents(levels) {
  // A grant on a namespace below lets us see this one, but not its tables.
  const list = (kind) => (levels.length ? get(`v1/${namespacePath(levels)}/${kind}s`).then((reply) => reply.identifiers, () => []) : []);
  const [{ namespaces }, tables, views] = await Promise.all([get("v1/namespaces", { parent: joined(levels) }), list("table"), list("view")]);
  const isOpen = (name) => namespaces.length <= 3 || `${place().namespace}\x1f`.startsWith(`${joined(name)}\x1f`);
  const items = [
    ...namespaces.map((name) => () => folder("details", name.at(-1), () => namespaceContents(name), isOpen(name))),
    ...tables.map(({ name }) => () => entryLink(levels, "table", name)),
    ...views.map(({ name }) => () => entryLink(levels, "view", name)),
  ];
  if (!items.length) return html("p.quiet", {}, "Empty");
  setTimeout(markCurrent);
  return paged("name", (offset) => ({ nodes: items.slice(offset, offset + NAMES_PER_PAGE).map((make) => make()), total: items.length }));
}

function markCurrent() {
  for (const link of document.querySelectorAll("a.entry")) link.classList.toggle("current", `${location.hash}&`.startsWith(`${link.hash}&`));
}

async function viewPage(levels, name) {
  const { metadata } = await get(`v1/${entryPath(levels, "view", name)}`);
  const version = metadata.versions.find((candidate) => candidate["version-id"] === metadata["current-version-id"]);
  return [
    html("h1", {}, html("span.quiet", {}, `${levels.join(".")}.`), name),
    version.representations.map((query) => card(`Query, for ${query.dialect}`, html("pre", {}, query.sql))),
    card("Columns", schemaGrid(metadata.schemas.find((schema) => schema["schema-id"] === version["schema-id"]))),
    card("Properties", facts([["location", metadata.location], ...Object.entries(metadata.properties)])),
  ];
}

function welcome() {
  const uri = location.origin + location.pathname.replace(/\/$/, "");
  const spark = ["=org.apache.iceberg.spark.SparkCatalog", ".type=rest", `.uri=${uri}`].map((end) => `spark.sql.catalog.lake${end}`);
  return [
    html("h1", {}, "Choose a table"),
    html("p.quiet", {}, "Or connect an engine to this catalog."),
    card("bergy", html("pre", {}, `bergy sql --catalog ${uri}`)),
    card("PyIceberg", html("pre", {}, `load_catalog("lake", uri="${uri}")`)),
    card("Spark", html("pre", {}, spark.join("\n"))),
  ];
}

function show() {
  const state = place();
  const levels = state.namespace?.split("\x1f");
  document.title = `${state.table ?? state.view ?? "Catalog"} · bergy`;
  markCurrent();
  page.replaceChildren(
    later(async () => {
      if (levels && state.table) return tablePage(levels, state);
      return levels && state.view ? viewPage(levels, state.view) : welcome();
    }),
  );
}

function start() {
  document.getElementById("catalog").replaceChildren(later(() => namespaceContents([])));
  show();
}

function askToSignIn() {
  if (page.querySelector("form.sign-in")) return;
  const input = html("input", { type: "password", placeholder: "client:secret, or a token", "aria-label": "Credential", required: "" });
  const problem = html("p.error", { role: "alert" });
  const onsubmit = (event) => {
    event.preventDefault();
    signIn(input.value.trim()).then(start, (error) => (problem.textContent = error.message));
  };
  document.getElementById("catalog").replaceChildren();
  page.replaceChildren(html("form.sign-in.card", { onsubmit }, html("h1", {}, "Sign in"), input, html("button.primary", {}, "Sign in"), problem));
  input.focus();
}

window.addEventListener("hashchange", show);
window.addEventListener("signed-out", askToSignIn);
start();
