// Snapshots, newest first, with a lane for each line of descent.

import { count, html, number, paged, svg, time } from "./dom.js";

const ROW_HEIGHT = 46;
const LANE_WIDTH = 20;
const LANE_COLOURS = 6;
const SNAPSHOTS_PER_PAGE = 200;

/** For each snapshot: its lane, the lanes that end in it, and those that pass it. Main has lane 0. */
function layOut(snapshots, mainId) {
  const known = new Set(snapshots.map((snapshot) => snapshot["snapshot-id"]));
  // The snapshot that each lane leads down to.
  const lanes = [known.has(mainId) ? mainId : undefined];
  let hasMainBegun = false;
  return snapshots.map((snapshot) => {
    const id = snapshot["snapshot-id"];
    const open = [...lanes.keys()].filter((lane) => lanes[lane] !== undefined && (lane > 0 || hasMainBegun));
    let lane = lanes.indexOf(id);
    if (lane < 0) lane = lanes.includes(undefined, 1) ? lanes.indexOf(undefined, 1) : lanes.length;
    hasMainBegun ||= lane === 0;
    const ending = open.filter((other) => lanes[other] === id);
    const passing = open.filter((other) => lanes[other] !== id);
    for (const other of ending) lanes[other] = undefined;
    lanes[lane] = known.has(snapshot["parent-snapshot-id"]) ? snapshot["parent-snapshot-id"] : undefined;
    return { snapshot, lane, ending, passing, goesOn: lanes[lane] !== undefined, width: lanes.length };
  });
}

function drawing({ lane, ending, passing, goesOn }, width) {
  const x = (index) => LANE_WIDTH * (index + 0.5);
  const middle = ROW_HEIGHT / 2;
  const line = (index, d) => svg("path", { d, class: `lane${index % LANE_COLOURS}` });
  return svg("svg", { width: width * LANE_WIDTH, height: ROW_HEIGHT },
    passing.map((other) => line(other, `M${x(other)} 0V${ROW_HEIGHT}`)),
    ending.map((other) => line(other, `M${x(other)} 0Q${x(other)} ${middle} ${x(lane)} ${middle}`)),
    goesOn ? line(lane, `M${x(lane)} ${middle}V${ROW_HEIGHT}`) : null,
    svg("circle", { cx: x(lane), cy: middle, r: 5, class: `lane${lane % LANE_COLOURS}` }));
}

function changes(summary = {}) {
  const removed = ["deleted-records", "added-position-deletes", "added-equality-deletes"].reduce((sum, key) => sum + Number(summary[key] ?? 0), 0);
  return [
    html("span.plus", {}, summary["added-records"] ? `+${number(summary["added-records"])}` : ""),
    html("span.minus", {}, removed ? `−${number(removed)}` : ""),
    html("span.note", {}, summary["total-data-files"] ? count(summary["total-data-files"], "file") : ""),
  ];
}

export function history({ metadata, snapshot: chosen, link }) {
  if (!metadata.snapshots.length) return html("p.quiet", {}, "Nothing has been written yet.");
  const newestFirst = metadata.snapshots.toReversed().sort((a, b) => b["sequence-number"] - a["sequence-number"] || b["timestamp-ms"] - a["timestamp-ms"]);
  const rows = layOut(newestFirst, metadata["current-snapshot-id"]);
  const row = (item) => {
    const id = item.snapshot["snapshot-id"];
    const refs = Object.entries(metadata.refs).filter(([, ref]) => ref["snapshot-id"] === id);
    return html(item.snapshot === chosen ? "a.commit.current" : "a.commit", { href: link({ snapshot: id, tab: "files" }) },
      drawing(item, rows.at(-1).width),
      html("b", {}, item.snapshot.summary?.operation ?? "written"),
      html("span.title", {}, html("code", {}, String(id)), refs.map(([name, ref]) => html(`span.pill.${ref.type}`, {}, name))),
      changes(item.snapshot.summary),
      html("span.note", {}, time(item.snapshot["timestamp-ms"])));
  };
  const list = html("div");
  paged("snapshot", (offset) => ({ nodes: rows.slice(offset, offset + SNAPSHOTS_PER_PAGE).map(row), total: rows.length })).then((nodes) => list.append(...nodes.flat()));
  return list;
}
