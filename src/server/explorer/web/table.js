// A table's page: its heading, its figures, and the tabs.

import { entryPath, get } from "./api.js";
import { charts } from "./charts.js";
import { card, facts, html, quiet } from "./dom.js";
import { fileTree } from "./files.js";
import { filterBox } from "./filter.js";
import { bytes, count, number, sumOf, time } from "./format.js";
import { heading } from "./heading.js";
import { healthPill, healthTab } from "./health.js";
import { historyTab } from "./history.js";
import { later, shared, unmentioned } from "./loading.js";
import { joined, linkTo } from "./place.js";
import { sampleRows } from "./rows.js";
import { describeSpec, schemaTab, specsInUse } from "./schema.js";

const TABS = {
  files: (table) => html("div.columns", {}, card("From the catalog to the data", fileTree(table)), later(async () => charts(await table.totals()), unmentioned)),
  rows: (table) => card("Rows", later(() => sampleRows(table))),
  history: historyTab,
  schema: schemaTab,
  health: healthTab,
  properties: ({ metadata }) => card("Properties", facts([["location", metadata.location], ["uuid", metadata["table-uuid"]], ...Object.entries(metadata.properties)])),
};

/** The snapshot that the URL names, with the columns that SQL reads it by: the table's for a branch, and otherwise its own. */
function versionOf(metadata, state) {
  const ref = Object.hasOwn(metadata.refs, state.ref ?? "") ? metadata.refs[state.ref] : undefined;
  const id = state.ref ? ref?.["snapshot-id"] : state.snapshot || metadata["current-snapshot-id"];
  const snapshot = metadata.snapshots.find((candidate) => String(candidate["snapshot-id"]) === String(id));
  const hasCurrentColumns = state.ref ? ref?.type === "branch" : !state.snapshot;
  const schemaId = (hasCurrentColumns ? undefined : snapshot?.["schema-id"]) ?? metadata["current-schema-id"];
  const schema = metadata.schemas.find((candidate) => candidate["schema-id"] === schemaId);
  return { snapshot, schema, hasCurrentColumns, ref, isChosen: Boolean(state.ref || state.snapshot) };
}

/** All that the tabs know of the table, and their ways to ask for more. */
async function loadTable(levels, state) {
  const path = entryPath(levels, "table", state.table);
  const loaded = await get(`v1/${path}`);
  const metadata = { snapshots: [], refs: {}, properties: {}, ...loaded.metadata };
  const version = versionOf(metadata, state);
  // The snapshot is always named, so that a commit meanwhile cannot change what the page is about.
  const ask = (route, more) => get(`explorer/${path}/${route}`, { snapshot: version.snapshot?.["snapshot-id"], current: version.hasCurrentColumns ? "true" : "", ...more });
  const totalsUnder = async (filter) => ({ ...(await ask("totals", { filter })), filter });
  const filter = state.filter?.trim();
  const filteredTotals = shared(() => totalsUnder(filter));
  const withoutRefusedFilter = (error) => (filter && error.status === 400 ? totalsUnder() : Promise.reject(error));
  return {
    ...version,
    levels,
    name: state.table,
    metadataLocation: loaded["metadata-location"],
    metadata,
    filter,
    ask,
    filteredTotals,
    totals: shared(() => filteredTotals().catch(withoutRefusedFilter)),
    status: shared(async () => (await get("v1/bergy/status", { namespace: joined(levels), table: state.table })).tables[0]),
    link: (changes) => linkTo({ ...state, ...changes }),
    linkToVersion: (chosen) => linkTo({ ...state, snapshot: "", ref: "", ...chosen }),
  };
}

function header(table, state) {
  const { metadata, snapshot } = table;
  const specPill = (id) => html("span.pill", {}, describeSpec(table, id));
  const chosen = table.isChosen && snapshot && `${table.ref ? `${table.ref.type} ${state.ref}, ` : ""}as of ${time(snapshot["timestamp-ms"])} ✕`;
  return html("header", {},
    heading(table.levels, table.name),
    html("span.pill", {}, `format ${metadata["format-version"]}`),
    table.hasCurrentColumns ? specPill(metadata["default-spec-id"]) : snapshot && later(async () => [...specsInUse(await table.totals()).keys()].map(specPill), unmentioned),
    chosen && html("a.pill.tag", { href: table.linkToVersion({}), title: "Back to the present" }, chosen),
    !table.isChosen && later(async () => html("a", { href: table.link({ tab: "health" }) }, healthPill(await table.status())), unmentioned));
}

function figures({ fates, deletes, manifests, partitionCount }, metadata) {
  const figure = (value, name) => html("div.figure", {}, html("b", {}, value), name);
  const counted = (value, noun, after = "") => figure(number(value), `${noun}${value === 1 ? "" : "s"}${after}`);
  return html("div.figures", {},
    counted(sumOf(fates, "rows"), "row", sumOf(deletes, "files") ? ", before deletes" : ""),
    figure(bytes(sumOf(fates, "bytes")), "of data"),
    counted(sumOf(fates, "files"), "data file"),
    counted(sumOf(deletes, "files"), "delete file"),
    counted(partitionCount, "partition"),
    counted(manifests.length, "manifest"),
    counted(metadata.snapshots.length, "snapshot"));
}

function missingVersion(table, state) {
  const cause = state.ref ? `This table has no branch or tag ${state.ref}. It may have been dropped.` : `This table has no snapshot ${state.snapshot}. It has probably expired.`;
  return html("section.card.failure", { role: "alert" },
    html("p.error", {}, cause),
    html("a.link", { href: table.linkToVersion({}) }, "Show the table as it is now"),
    html("a.link", { href: table.linkToVersion({ tab: "history" }) }, `Choose from its ${count(table.metadata.snapshots.length, "snapshot")}`));
}

export async function tablePage(levels, state) {
  const table = await loadTable(levels, state);
  if (table.isChosen && !table.snapshot) return [header(table, state), missingVersion(table, state)];
  const tab = Object.hasOwn(TABS, state.tab) ? state.tab : "files";
  return [
    header(table, state),
    table.metadata.properties.comment ? quiet(table.metadata.properties.comment) : null,
    later(async () => figures(await table.totals(), table.metadata), unmentioned),
    filterBox(table),
    html("nav.tabs", {}, Object.keys(TABS).map((name) => html(name === tab ? "a.current" : "a", { href: table.link({ tab: name }) }, name))),
    TABS[tab](table),
  ];
}
