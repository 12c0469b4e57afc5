import { card, grid, html } from "./dom.js";

function childrenOf(type) {
  const child = (name) => ({ id: type[`${name}-id`], name, type: type[name], required: name === "key" || type[`${name}-required`] });
  if (type.type === "list") return [child("element")];
  return type.type === "map" ? [child("key"), child("value")] : (type.fields ?? []);
}

/** The fields at every depth, parents first. */
function flatten(type, parents = []) {
  return childrenOf(type).flatMap((field) => {
    const path = [...parents, field.name];
    return [{ ...field, path: path.join("."), depth: parents.length, kind: field.type.type ?? field.type }, ...flatten(field.type, path)];
  });
}

export function describeSpec(metadata, id) {
  const columns = new Map(metadata.schemas.flatMap((schema) => flatten(schema)).map((field) => [field.id, field.path]));
  const terms = metadata["partition-specs"].find((spec) => spec["spec-id"] === id).fields.filter((field) => field.transform !== "void").map((field) => {
    const [, name, width] = field.transform.match(/^([^[]*)(?:\[(\d+))?/);
    const column = columns.get(field["source-id"]);
    return name === "identity" ? column : `${name}(${width ? `${width}, ` : ""}${column})`;
  });
  return terms.length ? `by ${terms.join(", ")}` : "not partitioned";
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

export function schemaHistory(metadata) {
  const { schemas } = metadata;
  const steps = schemas.map((schema, index) => [
    html("h3", {}, `Schema ${schema["schema-id"]}`, schema["schema-id"] === metadata["current-schema-id"] ? html("span.pill.branch", {}, "current") : null),
    html("ul", {}, differences(schemas[index - 1] ?? {}, schema)),
  ]);
  const current = schemas.find((schema) => schema["schema-id"] === metadata["current-schema-id"]);
  return html("div.columns", {}, card("Columns", schemaGrid(current)), card("How they came to be", steps.reverse()));
}
