// The tree from the catalog to the data files. Each node opens to what its file holds.

import { bytes, count, facts, fileName, folder, grid, html, later, number, paged, time } from "./dom.js";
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

function fileNode(table, file) {
  const columns = file.columns.map((column) => [column.name, column.lower ?? "", column.upper ?? "", column.nulls ?? "", column.bytes === undefined ? "" : bytes(column.bytes)]);
  return node({
    kind: file.kind,
    title: file.partition || fileName(file.path),
    note: `${file.status === "deleted" ? "removed · " : ""}${count(file.rows, "row")} · ${bytes(file.bytes)}`,
    skipped: file.status === "deleted" ? "This snapshot no longer has it" : file.skipped,
    isRead: table.hasFilter,
    contents: () => [
      facts([["path", file.path], ["format", file.format], ["applies to", file.target], ["sequence number", file.sequence], [`${file.status === "deleted" ? "removed" : "added"} by snapshot`, file.snapshot]]),
      columns.length ? grid(["column", "lower bound", "upper bound", "nulls", "size"], columns) : null,
      file.kind === "data file" && file.status !== "deleted" ? folder("details.sample", "Rows", () => table.sample(file.path)) : null,
    ],
  });
}

function manifestNode(table, manifest, isOpen) {
  const files = () =>
    paged("file", async (offset) => {
      const { entries, total } = await table.ask("entries", { manifest: manifest.position, offset });
      return { nodes: entries.map((file) => fileNode(table, file)), total };
    });
  const isCounted = table.hasFilter && !manifest.skipped && !manifest.deletes;
  const about = [["path", manifest.path], ["size", bytes(manifest.length)], ["partitioning", describeSpec(table.metadata, manifest.spec)], ["sequence number", manifest.sequence]];
  return node({
    kind: manifest.deletes ? "delete manifest" : "manifest",
    title: manifest.ranges.join(", ") || fileName(manifest.path),
    note: `${isCounted ? `reads ${number(manifest.read)} of ` : ""}${count(manifest.files, "file")} · ${bytes(manifest.bytes)}`,
    skipped: manifest.skipped,
    isRead: table.hasFilter && manifest.read > 0,
    contents: () => facts([...about, ["rows", number(manifest.rows)]]),
    children: folder("details.fold", "files", files, isOpen),
  });
}

async function manifestNodes(table) {
  const manifests = (await table.totals).manifests.map((manifest, position) => ({ ...manifest, position }));
  if (table.hasFilter) manifests.sort((a, b) => b.read - a.read);
  const isOpen = (manifest) => manifest === manifests[0] && manifest.files <= 12;
  const page = (offset) => manifests.slice(offset, offset + MANIFESTS_PER_PAGE).map((manifest) => manifestNode(table, manifest, isOpen(manifest)));
  return paged("manifest", (offset) => ({ nodes: page(offset), total: manifests.length }));
}

function snapshotNode(table, snapshot) {
  return node({
    kind: "manifest list",
    title: `snapshot ${snapshot["snapshot-id"]}`,
    note: `${snapshot.summary?.operation ?? "written"} · ${time(snapshot["timestamp-ms"])}`,
    contents: () => facts([["path", snapshot["manifest-list"]], ["sequence number", snapshot["sequence-number"]], ...Object.entries(snapshot.summary ?? {})]),
    children: later(() => manifestNodes(table)),
  });
}

export function fileTree(table) {
  const { metadata, metadataLocation, snapshot } = table;
  const metadataNode = node({
    kind: "metadata",
    title: fileName(metadataLocation),
    note: `${count(metadata.schemas.length, "schema")} · ${count(metadata.snapshots.length, "snapshot")}`,
    contents: () => html("pre", {}, JSON.stringify(metadata, null, 2)),
    children: snapshot ? snapshotNode(table, snapshot) : html("p.quiet", {}, "Nothing has been written yet."),
  });
  return node({ kind: "catalog", title: table.name, note: "one pointer", contents: () => facts([["points to", metadataLocation]]), children: metadataNode });
}
