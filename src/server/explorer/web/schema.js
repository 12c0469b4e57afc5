// Columns and partitioning, and how they changed.

import { card, grid, html, quiet } from "./dom.js";
import { count } from "./format.js";
import { later, unmentioned } from "./loading.js";

export const typeName = ({ type }) => type.type ?? type;

function childrenOf(type) {
  const child = (name) => ({ id: type[`${name}-id`], name, type: type[name], required: name === "key" || type[`${name}-required`] });
  if (type.type === "list") return [child("element")];
  return type.type === "map" ? [child("key"), child("value")] : (type.fields ?? []);
}

/** The fields at every depth, parents first. */
function flatten(type, parents = []) {
  return childrenOf(type).flatMap((field) => {
    const path = [...parents, field.name];
    return [{ ...field, path: path.join("."), depth: parents.length, kind: typeName(field) }, ...flatten(field.type, path)];
  });
}

/** Columns have the names that they have in the version that is shown. */
export function describeSpec({ metadata, schema }, id) {
  const pathsIn = (schemas) => new Map(schemas.flatMap((each) => flatten(each)).map((field) => [field.id, field.path]));
  const [shown, ever] = [pathsIn([schema]), pathsIn(metadata.schemas)];
  const terms = metadata["partition-specs"].find((spec) => spec["spec-id"] === id).fields.filter((field) => field.transform !== "void").map((field) => {
    const [, name, width] = field.transform.match(/^([^[]*)(?:\[(\d+))?/);
    const column = shown.get(field["source-id"]) ?? `dropped ${ever.get(field["source-id"]) ?? field.name}`;
    return name === "identity" ? column : `${name}(${width ? `${width}, ` : ""}${column})`;
  });
  return terms.length ? `by ${terms.join(", ")}` : "not partitioned";
}

/** The number of data files of each partition spec that has any. A snapshot records no spec but through them. */
export function specsInUse({ manifests }) {
  const files = new Map();
  for (const manifest of manifests) {
    if (!manifest.deletes && manifest.files) files.set(manifest.spec, (files.get(manifest.spec) ?? 0) + manifest.files);
  }
  return files;
}

export function schemaGrid(schema) {
  const rows = flatten(schema).map((field) => [
    html("span.quiet", {}, field.id),
    html("span", { style: { paddingLeft: `${field.depth * 18}px` } }, field.name, schema["identifier-field-ids"]?.includes(field.id) ? html("span.pill", {}, "key") : null),
    html("code", {}, field.kind),
    field.required ? "required" : "",
    field["write-default"] === undefined ? "" : JSON.stringify(field["write-default"]),
    field.doc ?? "",
  ]);
  return grid(["id", "column", "type", "", "default", "comment"], rows);
}

function differences(before, after) {
  const old = new Map(flatten(before).map((field) => [field.id, field]));
  const changes = [];
  for (const field of flatten(after)) {
    const was = old.get(field.id);
    old.delete(field.id);
    if (!was) changes.push(html("li.plus", {}, `added ${field.path} ${field.kind}`));
    if (was && was.name !== field.name) changes.push(html("li", {}, `renamed ${was.path} to ${field.path}`));
    if (was && was.kind !== field.kind) changes.push(html("li", {}, `changed ${field.path} from ${was.kind} to ${field.kind}`));
    if (was && was.required !== field.required) changes.push(html("li", {}, `made ${field.path} ${field.required ? "required" : "optional"}`));
    if (was && was.doc !== field.doc) changes.push(html("li", {}, `changed the comment of ${field.path}`));
  }
  changes.push(...[...old.values()].map((field) => html("li.minus", {}, `dropped ${field.path}`)));
  return changes.length ? changes : html("li", {}, "changed the order of columns, a default or the key");
}

function partitioning(table) {
  const existing = async () => {
    const specs = [...specsInUse(await table.totals())];
    return specs.length ? specs.map(([id, files]) => html("p", {}, `${count(files, "file")}: ${describeSpec(table, id)}`)) : quiet("It has no data files.");
  };
  return [table.hasCurrentColumns && html("p", {}, `New files: ${describeSpec(table, table.metadata["default-spec-id"])}`), later(existing, unmentioned)];
}

export function schemaTab(table) {
  const { metadata, schema } = table;
  const schemas = table.hasCurrentColumns ? metadata.schemas : metadata.schemas.slice(0, metadata.schemas.indexOf(schema) + 1);
  const steps = schemas.map((step, index) => [
    html("h3", {}, `Schema ${step["schema-id"]}`, step === schema && html("span.pill.branch", {}, table.hasCurrentColumns ? "current" : "this snapshot's")),
    html("ul", {}, differences(schemas[index - 1] ?? {}, step)),
  ]);
  return html("div.columns", {},
    html("div", {}, card(count(schema.fields.length, "column"), schemaGrid(schema)), card("Partitioning", partitioning(table))),
    card("How they came to be", steps.reverse()));
}
