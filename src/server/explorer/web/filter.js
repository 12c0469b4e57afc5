// The filter box, and what a query with that filter skips.

import { html, quiet } from "./dom.js";
import { bytes, count, number, sumOf } from "./format.js";
import { later, retryAll } from "./loading.js";

const FATES = { read: "read", manifest: "skipped with their manifest", partition: "by partition", statistics: "by statistics", runTime: "at run time" };

// The page is made anew for each filter, and whoever typed one is likely to edit it.
let wasJustSubmitted = false;

function skipping({ fates, manifests, prunedBy, filter }) {
  if (!filter) return quiet("Type a condition, as in SQL, to see which manifests and files a query skips, and why.");
  const parts = Object.keys(FATES).filter((name) => fates[name].files > 0);
  const live = manifests.filter((manifest) => manifest.files > 0);
  const files = sumOf(fates, "files");
  const unused = fates.read.files === files && "Nothing in this filter rules out a file, so each row is tested.";
  return [
    html("div.meter", {}, parts.map((name) => html(`span.${name}`, { style: { flexGrow: fates[name].files } }))),
    html("p.legend", {},
      html("strong", {}, `Reads ${number(fates.read.files)} of ${count(files, "file")}, ${bytes(fates.read.bytes)} of ${bytes(sumOf(fates, "bytes"))}`),
      parts.map((name) => html("span", {}, html(`i.${name}`), `${number(fates[name].files)} ${FATES[name]}`))),
    quiet(`Skips ${number(live.filter((manifest) => manifest.skipped).length)} of ${count(live.length, "manifest")}. `, prunedBy ? ["Pruned by ", html("code", {}, prunedBy)] : unused),
  ];
}

export function filterBox(table) {
  const placeholder = `${table.schema.fields[0]?.name ?? "id"} IS NOT NULL AND …`;
  const input = html("input", { type: "search", value: table.filter, placeholder, "aria-label": "Filter", spellcheck: "false" });
  const onsubmit = (event) => {
    event.preventDefault();
    const link = table.link({ filter: input.value });
    wasJustSubmitted = link !== location.hash;
    if (wasJustSubmitted) location.hash = link;
    else retryAll();
  };
  if (wasJustSubmitted) {
    requestAnimationFrame(() => {
      input.focus();
      input.setSelectionRange(input.value.length, input.value.length);
    });
  }
  wasJustSubmitted = false;
  return html("section.card.filter", {},
    html("form", { onsubmit }, html("span.quiet", {}, "WHERE"), input, html("button.primary", {}, "Explain")),
    later(async () => skipping(await table.filteredTotals())));
}
