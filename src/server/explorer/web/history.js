// Snapshots, newest first, beside the list of branches and tags.

import { breakable, card, html, quiet } from "./dom.js";
import { count, number, time } from "./format.js";
import { drawLanes, layOut } from "./lanes.js";
import { pagedList, searchable } from "./loading.js";

const SNAPSHOTS_PER_PAGE = 200;
const REFS_PER_PAGE = 30;

function changes(summary = {}) {
  const figure = (key) => Number(summary[key] ?? 0);
  if (summary.operation === "replace") return html("span.note", {}, "same rows");
  // A new deletion vector repeats the positions of the one that it replaces, and a rewritten file counts its deleted rows.
  const removed = figure("deleted-records") + figure("added-position-deletes") - figure("removed-position-deletes");
  return [
    figure("added-records") > 0 && html("span.plus", {}, `+${number(figure("added-records"))}`),
    removed > 0 && html("span.minus", {}, `−${number(removed)}`),
    // Each may match any number of rows.
    figure("added-equality-deletes") > 0 && html("span.minus", {}, `−${count(figure("added-equality-deletes"), "key")}`),
  ];
}

function commitRow(table, snapshot, refs, drawing) {
  const { "snapshot-id": id, "timestamp-ms": ms, summary } = snapshot;
  const files = summary?.["total-data-files"];
  return html(snapshot === table.snapshot ? "a.commit.current" : "a.commit", { href: table.linkToVersion({ snapshot: id, tab: "" }) },
    drawing,
    html("div.about", {},
      html("div", {}, html("code", {}, String(id)), refs.map(({ name, type }) => html(`span.pill.${type}`, {}, name))),
      html("div.note", {}, html("b", {}, summary?.operation ?? "written"), ` · ${time(ms)}`, files && ` · ${count(files, "file")}`)),
    html("div.changes", {}, changes(summary)));
}

function snapshotList(table, refs) {
  const { metadata } = table;
  const refsById = Map.groupBy(refs, (ref) => ref["snapshot-id"]);
  const refsOf = (snapshot) => refsById.get(snapshot["snapshot-id"]) ?? [];
  const newestFirst = metadata.snapshots.toReversed().sort((a, b) => b["sequence-number"] - a["sequence-number"] || b["timestamp-ms"] - a["timestamp-ms"]);
  const rows = layOut(newestFirst, metadata["current-snapshot-id"]);
  const whole = pagedList("snapshot", rows, SNAPSHOTS_PER_PAGE, (row) => commitRow(table, row.snapshot, refsOf(row.snapshot), drawLanes(row, rows.at(-1).width)));
  const textOf = (snapshot) => [snapshot["snapshot-id"], snapshot.summary?.operation, time(snapshot["timestamp-ms"]), ...refsOf(snapshot).map((ref) => ref.name)].join(" ");
  return searchable("Find by id, date, operation or tag", whole, (matches) => {
    const found = newestFirst.filter((snapshot) => matches(textOf(snapshot)));
    return found.length ? pagedList("snapshot", found, SNAPSHOTS_PER_PAGE, (snapshot) => commitRow(table, snapshot, refsOf(snapshot))) : quiet("No snapshot matches.");
  });
}

function refList(table, refs) {
  const times = new Map(table.metadata.snapshots.map((snapshot) => [snapshot["snapshot-id"], snapshot["timestamp-ms"]]));
  const row = ({ name, type, "snapshot-id": id }) =>
    html("a.ref", { href: table.linkToVersion({ ref: name === "main" ? "" : name, tab: "" }) },
      html(`span.pill.${type}`, {}, type),
      html("div", {}, html("b", {}, breakable(name)), html("div.note", {}, time(times.get(id)))));
  const list = (some) => (some.length ? pagedList("name", some, REFS_PER_PAGE, row) : quiet("No branch or tag matches."));
  return refs.length > REFS_PER_PAGE ? searchable("Find a branch or tag", list(refs), (matches) => list(refs.filter((ref) => matches(ref.name)))) : list(refs);
}

export function historyTab(table) {
  if (!table.metadata.snapshots.length) return card("Snapshots", quiet("Nothing has been written yet."));
  const refs = Object.entries(table.metadata.refs).map(([name, ref]) => ({ ...ref, name }));
  refs.sort((a, b) => (b.name === "main") - (a.name === "main") || a.type.localeCompare(b.type) || a.name.localeCompare(b.name, "en", { numeric: true }));
  return html("div.columns.history", {}, card("Snapshots", snapshotList(table, refs)), card("Branches and tags", refList(table, refs)));
}
