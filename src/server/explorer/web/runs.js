// The recent runs of maintenance: why each was made, what it cost and how it ended.

import { get } from "./api.js";
import { breakable, html, quiet } from "./dom.js";
import { bytes, duration, time } from "./format.js";
import { later, paged } from "./loading.js";
import { joined, linkToEntry } from "./place.js";

const RUNS_PER_PAGE = 10;

export const procedureOf = (run) => run.procedure.replaceAll("_", " ");
export const outcomePill = ({ outcome }) => html(`span.pill.${outcome}`, {}, outcome);

function runRow(run, namesTable) {
  const cost = [
    time(run["started-ms"]),
    `took ${duration(run["duration-ms"])}`,
    run["rewritten-bytes"] && `rewrote ${bytes(run["rewritten-bytes"])}`,
    run["freed-bytes"] && `freed ${bytes(run["freed-bytes"])}`,
    run.replica && `on ${run.replica}`,
  ];
  const href = linkToEntry(run.namespace, "table", run.name, { tab: "health" });
  return html("div.run", {},
    html("div", {}, outcomePill(run)),
    html("div", {},
      html("b", {}, procedureOf(run)),
      namesTable && [" of ", html("a.link", { href }, breakable([...run.namespace, run.name].join(".")))],
      html("span.quiet", {}, `: ${run.reason}`),
      html("div", {}, run.result),
      html("span.note", {}, cost.filter(Boolean).join(" · "))));
}

/** Of the namespace and those below it, or of its one `table`. */
export function recentRuns(levels, table) {
  let pageToken;
  const page = async () => {
    const reply = await get("v1/bergy/maintenance-runs", { namespace: joined(levels), table, pageToken, pageSize: RUNS_PER_PAGE });
    pageToken = reply["next-page-token"];
    return { nodes: reply.runs.map((run) => runRow(run, !table)), total: pageToken ? Infinity : 0 };
  };
  return later(async () => {
    const rows = await paged("run", page);
    return rows.length ? rows : quiet("No run is recorded. A server looks after its tables when it is started as ", html("code", {}, "bergy serve --maintain"), ".");
  });
}
