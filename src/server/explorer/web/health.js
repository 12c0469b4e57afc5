// A table's health and freshness, as a row of the front page and on its own page.

import { breakable, card, facts, html } from "./dom.js";
import { ago, bytes, count, duration, time } from "./format.js";
import { later } from "./loading.js";
import { linkToEntry } from "./place.js";
import { outcomePill, procedureOf, recentRuns } from "./runs.js";

/** The worst first. */
export const HEALTHS = { locked: "locked", damaged: "damaged", stale: "stale", "needs-maintenance": "needs maintenance", healthy: "healthy" };

export const healthPill = ({ health }) => html(`span.pill.${health}`, {}, HEALTHS[health]);
const ifKnown = (value, spell) => (value === null || value === undefined ? null : spell(value));
const problems = (status) => status.problems.map((problem) => html("p.problem", {}, problem));
const note = (...parts) => html("span.note", {}, parts.filter(Boolean).join(" · "));

function freshnessCell({ freshness, syncs, size, "last-commit": commit }) {
  const lags = syncs.map((sync) => sync["lag-ms"]).filter((lag) => lag !== null);
  return html("div", { title: commit ? `${commit.operation}, ${time(commit["time-ms"])}` : undefined },
    ifKnown(freshness["age-ms"], ago) ?? html("span.quiet", {}, size ? "never written" : "unknown"),
    note(ifKnown(freshness["limit-ms"], (limit) => `limit ${duration(limit)}`)),
    note(lags.length && `sync lag ${duration(Math.max(...lags))}`));
}

function sizeCell({ size }) {
  if (!size) return html("div.quiet", {}, "unknown");
  return html("div", {},
    [ifKnown(size.records, (rows) => count(rows, "row")), ifKnown(size.bytes, bytes)].filter(Boolean).join(" · "),
    note(ifKnown(size["data-files"], (files) => count(files, "file")), size["delete-files"] && count(size["delete-files"], "delete file")));
}

function upkeepCell({ "last-run": run, "maintenance-enabled": isEnabled }, now) {
  if (!run) return html("div.quiet", {}, isEnabled ? "not yet maintained" : "maintenance is off");
  return html("div", { title: run.result }, procedureOf(run), run.outcome !== "done" && outcomePill(run), note(ago(now - run["started-ms"]), !isEnabled && "now off"));
}

export const statusHead = () => html("div.status.head", {}, ["table", "health", "last commit", "size", "last maintenance"].map((name) => html("div", {}, name)));

export function statusRow(table, now) {
  return html("a.status", { href: linkToEntry(table.namespace, "table", table.name) },
    html("div.name", {}, html("span.quiet", {}, breakable(`${table.namespace.join(".")}.`)), html("b", {}, breakable(table.name)), problems(table)),
    html("div", {}, healthPill(table)),
    freshnessCell(table),
    sizeCell(table),
    upkeepCell(table, now));
}

function healthFacts(status) {
  const commit = status["last-commit"];
  const describeSync = (sync) => [ifKnown(sync["commit-ms"], (ms) => `committed ${time(ms)}`), ifKnown(sync["lag-ms"], (lag) => `${duration(lag)} behind`)].filter(Boolean).join(", ");
  return [
    html("p", {}, healthPill(status)),
    problems(status),
    facts([
      ["last commit", commit ? `${commit.operation}, ${ago(status.freshness["age-ms"])}` : "none"],
      ["should be fresher than", ifKnown(status.freshness["limit-ms"], duration)],
      ...status.syncs.map((sync) => [`sync ${sync.name}`, describeSync(sync) || "no commit yet"]),
      ["policy", status["maintenance-enabled"] ? "maintenance is allowed" : "maintenance is off"],
      ...status["held-back"].map((reason) => ["held back", reason]),
    ]),
  ];
}

export function healthTab(table) {
  return [card("Health", later(async () => healthFacts(await table.status()))), card("Recent maintenance", recentRuns(table.levels, table.name))];
}
