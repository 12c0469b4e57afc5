// The tree from the catalog to the data files. Each node opens to what its file holds.

import { facts, grid, html, quiet } from "./dom.js";
import { bytes, count, fileName, number, time } from "./format.js";
import { folder, later, paged, pagedList, unmentioned } from "./loading.js";
import { sampleRows } from "./rows.js";
import { describeSpec } from "./schema.js";

const MANIFESTS_PER_PAGE = 50;

/** The node's own contents open on a click on its box; `children` hang below it. */
function node({ kind, title, note, skipped, isRead, contents, children }) {
  const label = [
    html(`span.kind.${kind.split(" ").at(-1)}`, {}, kind),
    html("span.title", { title }, title),
    html("span.note", {}, note),
    skipped ? html("span.reason", {}, skipped) : null,
  ];
  const state = skipped ? ".skipped" : isRead ? ".read" : "";
  return html("div.node", {}, folder(`details.box${state}`, label, contents), children ? html("div.children", {}, children) : null);
}

function columnStatistics(columns) {
  const cells = (column) => [
    column.dropped ? [html("s.quiet", {}, column.name), html("span.pill", {}, "dropped")] : column.name,
    column.lower,
    column.upper,
    column.nulls === undefined ? "" : number(column.nulls),
    column.bytes === undefined ? "" : bytes(column.bytes),
  ];
  return grid(["column", "lower bound", "upper bound", "nulls", "size"], columns.toSorted((a, b) => a.dropped - b.dropped).map(cells));
}

function fileNode(table, filter, file) {
  const isRemoved = file.status === "deleted";
  const noun = { "data file": "row", "equality deletes": "deleted key" }[file.kind] ?? "deleted row";
  const about = [["path", file.path], ["partition", file.partition], ["format", file.format], ["applies to", file.target], ["sequence number", file.sequence]];
  return node({
    kind: file.kind,
    title: file.partition || fileName(file.path),
    note: `${isRemoved ? "removed · " : ""}${count(file.rows, noun)} · ${bytes(file.bytes)}`,
    skipped: isRemoved ? "This snapshot no longer has it" : file.skipped,
    isRead: Boolean(filter),
    contents: () => [
      facts([...about, [`${isRemoved ? "removed" : "added"} by snapshot`, file.snapshot]]),
      file.columns.length > 0 && columnStatistics(file.columns),
      file.kind === "data file" && !isRemoved && folder("details.sample", "Rows", () => sampleRows(table, file.path)),
    ],
  });
}

function manifestNode(table, filter, manifest, isOpen) {
  const files = () =>
    paged("file", async (offset) => {
      const { entries, total } = await table.ask("entries", { filter, manifest: manifest.position, offset });
      return { nodes: entries.map((file) => fileNode(table, filter, file)), total };
    });
  const isCounted = filter && !manifest.skipped && !manifest.deletes;
  const about = [["path", manifest.path], ["size", bytes(manifest.length)], ["partitioning", describeSpec(table, manifest.spec)], ["holds", manifest.ranges]];
  return node({
    kind: manifest.deletes ? "delete manifest" : "manifest",
    title: manifest.ranges || fileName(manifest.path),
    note: `${isCounted ? `reads ${number(manifest.read)} of ` : ""}${count(manifest.files, "file")} · ${bytes(manifest.bytes)}`,
    skipped: manifest.skipped,
    isRead: filter && manifest.read > 0,
    contents: () => facts([...about, ["sequence number", manifest.sequence], [manifest.deletes ? "deletes" : "rows", number(manifest.rows)]]),
    children: folder("details.fold", "files", files, isOpen),
  });
}

function manifestNodes(table, { filter, manifests: listed }) {
  const manifests = listed.map((manifest, position) => ({ ...manifest, position }));
  if (filter) manifests.sort((a, b) => b.read - a.read);
  const isOpen = (manifest) => manifest === manifests[0] && manifest.files <= 12;
  return pagedList("manifest", manifests, MANIFESTS_PER_PAGE, (manifest) => manifestNode(table, filter, manifest, isOpen(manifest)));
}

function snapshotNode(table, snapshot) {
  return node({
    kind: "manifest list",
    title: `snapshot ${snapshot["snapshot-id"]}`,
    note: `${snapshot.summary?.operation ?? "written"} · ${time(snapshot["timestamp-ms"])}`,
    contents: () => facts([["path", snapshot["manifest-list"]], ["sequence number", snapshot["sequence-number"]], ...Object.entries(snapshot.summary ?? {})]),
    // The filter box tells of a failure.
    children: later(async () => manifestNodes(table, await table.totals()), unmentioned),
  });
}

export function fileTree(table) {
  const { metadata, metadataLocation, snapshot } = table;
  const metadataNode = node({
    kind: "metadata",
    title: fileName(metadataLocation),
    note: `${count(metadata.schemas.length, "schema")} · ${count(metadata.snapshots.length, "snapshot")}`,
    contents: () => html("pre", {}, JSON.stringify(metadata, null, 2)),
    children: snapshot ? snapshotNode(table, snapshot) : quiet(metadata.snapshots.length ? "The main branch has no snapshot. The history has those of others." : "Nothing has been written yet."),
  });
  return node({ kind: "catalog", title: [...table.levels, table.name].join("."), note: "one pointer", contents: () => facts([["points to", metadataLocation]]), children: metadataNode });
}
