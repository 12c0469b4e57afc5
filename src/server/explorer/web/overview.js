// The front page: the health and freshness of every table, or of a namespace's, and recent maintenance.

import { get } from "./api.js";
import { card, html, quiet } from "./dom.js";
import { number, time } from "./format.js";
import { heading } from "./heading.js";
import { HEALTHS, statusHead, statusRow } from "./health.js";
import { later, paged } from "./loading.js";
import { joined, linkTo } from "./place.js";
import { recentRuns } from "./runs.js";

const TABLES_PER_PAGE = 50;

/** Pages through the tables of these healths, one health after the other. `first` is the first page of the first. */
function tablePages(ask, healths, first) {
  const total = healths.reduce((sum, health) => sum + first.counts[health], 0);
  // The cursor moves only with a whole page, so that one that has failed can be tried again.
  let cursor = { index: 0, reply: first };
  return async (offset) => {
    const tables = [];
    let { index, token, reply } = cursor;
    while (index < healths.length && tables.length < TABLES_PER_PAGE) {
      if (token || first.counts[healths[index]] > 0) reply ??= await ask(healths[index], token);
      tables.push(...(reply?.tables ?? []));
      token = reply?.["next-page-token"];
      reply = undefined;
      if (!token) index += 1;
    }
    cursor = { index, token };
    const hasMore = token || healths.slice(index).some((health) => first.counts[health] > 0);
    const shown = offset + tables.length;
    return { nodes: tables.map((table) => statusRow(table, first["time-ms"])), total: hasMore ? Math.max(total, shown + 1) : shown };
  };
}

function tiles(counts, state) {
  const tile = (health, name, tables) =>
    html(`a.tile.${tables ? health : ""}`, { href: linkTo({ ...state, health }), "aria-current": (state.health ?? "") === health && "true" }, html("b", {}, number(tables)), name);
  const all = Object.values(counts).reduce((sum, tables) => sum + tables, 0);
  // Only an encrypted table can be locked, and most catalogs have none.
  const shown = Object.entries(HEALTHS).filter(([health]) => health !== "locked" || counts.locked > 0);
  return html("nav.tiles", { "aria-label": "Health" }, tile("", all === 1 ? "table" : "tables", all), shown.map(([health, name]) => tile(health, name, counts[health])));
}

async function tables(levels, state) {
  const isOneHealth = Object.hasOwn(HEALTHS, state.health);
  const healths = isOneHealth ? [state.health] : Object.keys(HEALTHS);
  const ask = (health, pageToken) => get("v1/bergy/status", { namespace: joined(levels), health, pageToken, pageSize: TABLES_PER_PAGE });
  const first = await ask(healths[0]);
  const rows = await paged("table", tablePages(ask, healths, first));
  return [
    tiles(first.counts, state),
    card([isOneHealth ? HEALTHS[state.health] : "Tables, the worst first", html("span.note", {}, `as of ${time(first["time-ms"])}`)],
      rows.length ? html("div.statuses", {}, statusHead(), rows) : quiet(isOneHealth ? "There is no such table." : "There is no table here that you may read.")),
  ];
}

function connecting() {
  const uri = location.origin + location.pathname.replace(/\/$/, "");
  const spark = ["=org.apache.iceberg.spark.SparkCatalog", ".type=rest", `.uri=${uri}`].map((end) => `spark.sql.catalog.lake${end}`);
  const ways = { bergy: `bergy sql --catalog ${uri}`, PyIceberg: `load_catalog("lake", uri="${uri}")`, Spark: spark.join("\n") };
  return card("Connect an engine", Object.entries(ways).map(([engine, text]) => [html("h3", {}, engine), html("pre", {}, text)]));
}

export function overview(levels, state) {
  const refresh = html("button.aside", { onclick: () => window.dispatchEvent(new Event("hashchange")) }, "Refresh");
  return [
    html("header", {}, heading(levels.slice(0, -1), levels.at(-1) ?? "Catalog"), refresh),
    later(() => tables(levels, state)),
    card("Recent maintenance", recentRuns(levels)),
    !levels.length && connecting(),
  ];
}
