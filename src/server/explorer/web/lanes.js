// Draws the graph of snapshots, with a lane for each line of descent.

import { svg } from "./dom.js";

const ROW_HEIGHT = 48;
const LANE_WIDTH = 20;
const WIDEST_DRAWING = 80;
const LANE_COLOURS = 6;

/** For each snapshot: its lane, the lanes that end in it, and those that pass it. Main has lane 0. */
export function layOut(snapshots, mainId) {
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

export function drawLanes({ lane, ending, passing, goesOn }, width) {
  const laneWidth = Math.min(LANE_WIDTH, WIDEST_DRAWING / width);
  const x = (index) => LANE_WIDTH / 2 + laneWidth * index;
  const middle = ROW_HEIGHT / 2;
  const line = (index, d) => svg("path", { d, class: `lane${index % LANE_COLOURS}` });
  return svg("svg", { width: x(width - 1) + LANE_WIDTH / 2, height: ROW_HEIGHT },
    passing.map((other) => line(other, `M${x(other)} 0V${ROW_HEIGHT}`)),
    ending.map((other) => line(other, `M${x(other)} 0Q${x(other)} ${middle} ${x(lane)} ${middle}`)),
    goesOn ? line(lane, `M${x(lane)} ${middle}V${ROW_HEIGHT}`) : null,
    svg("circle", { cx: x(lane), cy: middle, r: 5, class: `lane${lane % LANE_COLOURS}` }));
}
