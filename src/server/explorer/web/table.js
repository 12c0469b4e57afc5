// A table's page: its heading, the filter box, and the tabs.

import { entryPath, get } from "./api.js";
import { charts } from "./charts.js";
import { bytes, card, count, facts, grid, html, later, number, time } from "./dom.js";
import { fileTree } from "./files.js";
import { history } from "./history.js";
import { describeSpec, schemaHistory } from "./schema.js";

const FATES = { read: "read", manifest: "skipped with their manifest", partition: "by partition", statistics: "by statistics" };

const TABS = {
  files: (table) => html("div.columns", {}, card("From the catalog to the data", fileTree(table)), later(async () => charts(await table.totals))),
  history: (table) => card("Snapshots, branches and tags", history(table)),
  schema: (table) => schemaHistory(table.metadata),
  rows: (table) => card("The first 100 rows", later(() => table.sample())),
  properties: ({ metadata }) => card("Properties", facts([["location", metadata.location], ["uuid", metadata["table-uuid"]], ...Object.entries(metadata.properties)])),
};

function pruning({ fates }, hasFilter) {
  const all = Object.values(fates).reduce((sum, fate) => sum + fate.files, 0);
  const size = Object.values(fates).reduce((sum, fate) => sum + fate.bytes, 0);
  if (!hasFilter) return html("p.quiet", {}, "Type a filter to see which manifests and files it skips, and why.");
  const parts = Object.keys(FATES).filter((name) => fates[name].files > 0);
  return [
    html("div.meter", {}, parts.map((name) => html(`span.${name}`, { style: { flexGrow: fates[name].files } }))),
    html("p.legend", {},
      html("strong", {}, `Reads ${number(fates.read.files)} of ${count(all, "file")}, ${bytes(fates.read.bytes)} of ${bytes(size)}`),
      parts.map((name) => html("span", {}, html(`i.${name}`), `${number(fates[name].files)} ${FATES[name]}`))),
  ];
}

function figures({ fates, deletes, manifests, partitionCount }, metadata) {
  const sum = (totals, key) => Object.values(totals).reduce((all, part) => all + part[key], 0);
  const tile = (value, name) => html("div.figure", {}, html("b", {}, value), name);
  return html("div.figures", {},
    tile(number(sum(fates, "rows")), sum(deletes, "files") ? "rows, before deletes" : "rows"),
    tile(bytes(sum(fates, "bytes")), "of data"),
    tile(number(sum(fates, "files")), "data files"),
    tile(number(sum(deletes, "files")), "delete files"),
    tile(number(partitionCount), "partitions"),
    tile(number(manifests.length), "manifests"),
    tile(number(metadata.snapshots.length), "snapshots"));
}

function filterBox(table, state) {
  const column = table.metadata.schemas.find((schema) => schema["schema-id"] === table.metadata["current-schema-id"]).fields[0]?.name;
  const input = html("input", { type: "search", value: state.filter ?? "", placeholder: `${column} IS NOT NULL AND …`, "aria-label": "Filter", spellcheck: "false" });
  const onsubmit = (event) => {
    event.preventDefault();
    location.hash = table.link({ filter: input.value });
  };
  return html("section.card.filter", {},
    html("form", { onsubmit }, html("span.quiet", {}, "WHERE"), input, html("button.primary", {}, "Explain")),
    later(async () => pruning(await table.totals, Boolean(state.filter))));
}

export async function tablePage(levels, state) {
  const path = entryPath(levels, "table", state.table);
  const loaded = await get(`v1/${path}`);
  const { metadata } = loaded;
  const snapshot = metadata.snapshots.find((candidate) => String(candidate["snapshot-id"]) === (state.snapshot || String(metadata["current-snapshot-id"])));
  // The snapshot is always named, so that a commit meanwhile cannot change what the page is about.
  const ask = (route, more = {}) => get(`explorer/${path}/${route}`, { snapshot: state.snapshot || snapshot?.["snapshot-id"], current: state.snapshot ? "" : "true", filter: state.filter, ...more });
  const table = {
    name: [...levels, state.table].join("."),
    metadataLocation: loaded["metadata-location"],
    metadata,
    snapshot,
    hasFilter: Boolean(state.filter),
    ask,
    totals: ask("totals"),
    sample: (file) => ask("rows", { file }).then(({ columns, rows }) => (rows.length ? grid(columns, rows) : html("p.quiet", {}, "No rows."))),
    link: (changes) => `#${new URLSearchParams({ ...state, ...changes })}`,
  };
  const tab = Object.hasOwn(TABS, state.tab) ? state.tab : "files";
  return [
    html("header", {},
      html("h1", {}, html("span.quiet", {}, `${levels.join(".")}.`), state.table),
      html("span.pill", {}, `format ${metadata["format-version"]}`),
      html("span.pill", {}, describeSpec(metadata, metadata["default-spec-id"])),
      state.snapshot && snapshot ? html("a.pill.tag", { href: table.link({ snapshot: "" }) }, `as of ${time(snapshot["timestamp-ms"])} ✕`) : null),
    metadata.properties.comment ? html("p.quiet", {}, metadata.properties.comment) : null,
    later(() => table.totals.then((totals) => figures(totals, metadata), () => [])),
    filterBox(table, state),
    html("nav.tabs", {}, Object.keys(TABS).map((name) => html(name === tab ? "a.current" : "a", { href: table.link({ tab: name }) }, name))),
    TABS[tab](table),
  ];
}
