// A view's page.

import { entryPath, get } from "./api.js";
import { card, facts, html } from "./dom.js";
import { heading } from "./heading.js";
import { schemaGrid } from "./schema.js";

export async function viewPage(levels, name) {
  const { metadata } = await get(`v1/${entryPath(levels, "view", name)}`);
  const version = metadata.versions.find((candidate) => candidate["version-id"] === metadata["current-version-id"]);
  return [
    html("header", {}, heading(levels, name), html("span.pill", {}, "view")),
    version.representations.map((query) => card(`Query, for ${query.dialect}`, html("pre", {}, query.sql))),
    card("Columns", schemaGrid(metadata.schemas.find((schema) => schema["schema-id"] === version["schema-id"]))),
    card("Properties", facts([["location", metadata.location], ...Object.entries(metadata.properties ?? {})])),
  ];
}
