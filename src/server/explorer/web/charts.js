// Charts of a snapshot's file sizes, deletes and partitions.

import { card, html, quiet } from "./dom.js";
import { bytes, count, number, sumOf } from "./format.js";

const DELETE_KINDS = {
  "position deletes": { counted: "row", holder: "position delete file" },
  "equality deletes": { counted: "key", holder: "equality delete file" },
  "deletion vectors": { counted: "row", holder: "deletion vector" },
};

const percent = (part, whole) => `${whole ? (100 * part) / whole : 0}%`;

/** `sizes` counts the files by the number of bits in their size. */
function sizeChart(sizes) {
  const counts = new Map(sizes);
  const first = Math.max(1, sizes[0][0] - 1);
  const last = Math.max(sizes.at(-1)[0] + 1, first + 5);
  const most = Math.max(...counts.values());
  const labelEvery = Math.ceil((last - first + 1) / 6);
  const columns = Array.from({ length: last - first + 1 }, (_, index) => {
    const bits = first + index;
    const files = counts.get(bits) ?? 0;
    return html("div", { title: `${count(files, "file")} of ${bytes(2 ** (bits - 1))} to ${bytes(2 ** bits)}` },
      html("b", {}, files ? number(files) : ""),
      html("span", { style: { height: percent(files, most * 1.2) } }),
      html("small", {}, index % labelEvery ? "" : bytes(2 ** (bits - 1))));
  });
  return html("div.histogram", {}, columns);
}

function bars(items) {
  const most = Math.max(...items.map((item) => item.value));
  return html("div.bars", {}, items.map(({ name, value, text, hint, tone }) => [
    html("span.name", { title: name }, name),
    html("span.track", { title: hint }, html(`span.${tone}`, { style: { width: percent(value, most) } })),
    html("span.note", {}, text),
  ]));
}

function partitionChart({ partitions, partitionCount }) {
  const byName = partitions.toSorted((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
  // Values alone would not tell the fields of one partitioning from those of another.
  const isOneSpec = partitions.every((partition) => partition.spec === partitions[0].spec);
  const chart = bars(byName.map((partition) => ({
    name: (isOneSpec ? partition.values : partition.name) || "not partitioned",
    value: partition.bytes,
    text: bytes(partition.bytes),
    hint: `${partition.name}: ${count(partition.files, "file")}, ${count(partition.rows, "row")}, ${count(partition.deletedRows, "delete")}`,
    tone: partition.read ? "read" : "idle",
  })));
  return card(partitions.length < partitionCount ? `The ${partitions.length} largest of ${number(partitionCount)} partitions` : "Partitions", chart);
}

function deleteChart({ deletes, fates }) {
  const rows = sumOf(fates, "rows");
  const kinds = Object.entries(deletes).filter(([, totals]) => totals.files > 0);
  if (!kinds.length) return quiet("No delete files: every stored row is live.");
  const bar = ([kind, totals]) => {
    const { holder, counted } = DELETE_KINDS[kind];
    return { name: count(totals.files, holder), value: totals.rows, text: count(totals.rows, counted), tone: "removed" };
  };
  return bars([{ name: count(sumOf(fates, "files"), "data file"), value: rows, text: count(rows, "row"), tone: "read" }, ...kinds.map(bar)]);
}

export function charts(totals) {
  if (!totals.sizes.length) return [];
  return [card("File sizes", sizeChart(totals.sizes)), card("Deletes", deleteChart(totals)), partitionChart(totals)];
}
