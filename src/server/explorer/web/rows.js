// Sample rows: a grid of their beginnings, and each in full on a click.

import { html, quiet } from "./dom.js";
import { count, indentedJson } from "./format.js";
import { typeName } from "./schema.js";

const PREVIEW_LENGTH = 120;

const isJson = ({ type }) => typeof type === "object" || type === "variant";
const isNumber = (field) => /^(int|long|float|double|decimal)/.test(typeName(field));

/** Marks what could not be seen otherwise: NULL, the empty string, and space at either end. */
function visible(text) {
  if (text === null || text === "") return html("i.quiet", {}, text === null ? "NULL" : "empty");
  const start = text.length - text.trimStart().length;
  const end = Math.max(start, text.trimEnd().length);
  const marked = (space) => space && html("span.space", {}, space);
  return [marked(text.slice(0, start)), text.slice(start, end), marked(text.slice(end))];
}

function preview(text) {
  const start = text?.length > PREVIEW_LENGTH ? `${text.slice(0, PREVIEW_LENGTH)}…` : text;
  return visible(start && start.replaceAll("\n", "↵"));
}

function showInFull(fields, row, title) {
  const values = fields.map((field, index) => [
    html("h3", {}, field.name, html("span.note", {}, typeName(field))),
    html("pre", {}, visible(isJson(field) && row[index] ? indentedJson(row[index]) : row[index])),
  ]);
  const close = () => dialog.close();
  const dialog = html("dialog", { "aria-label": title, onclose: () => dialog.remove(), onclick: (event) => event.target === dialog && close() },
    html("div", {}, html("header", {}, html("h2", {}, title), html("button.aside", { onclick: close }, "Close")), values));
  document.getElementById("page").append(dialog);
  dialog.showModal();
}

function rowGrid(fields, rows) {
  const cell = (tag, field, ...content) => html(isNumber(field) ? `${tag}.number` : tag, {}, content);
  const line = (row, index) => {
    // A drag that selects text also ends in a click.
    const onclick = () => getSelection().type !== "Range" && showInFull(fields, row, `Row ${index + 1}`);
    return html("tr", { onclick }, html("td", {}, html("button", { title: "Show in full" }, index + 1)), fields.map((field, column) => cell("td", field, preview(row[column]))));
  };
  const head = html("tr", {}, html("th"), fields.map((field) => cell("th", field, field.name, html("small", {}, typeName(field)))));
  return html("div.scroll.rows", {}, html("table", {}, html("thead", {}, head), html("tbody", {}, rows.map(line))));
}

/** Those that pass the filter; or those of one data `file`, which the filter may skip. */
export async function sampleRows(table, file) {
  const filter = file ? "" : table.filter;
  const { rows, hasMore } = await table.ask("rows", { file, filter });
  if (!rows.length && file) return quiet("No row of this file is left after deletes.");
  if (!rows.length) return quiet(filter ? "No row passes the filter." : "The table has no rows.");
  const which = filter ? " under the filter" : file && table.filter ? " of this file, whatever the filter" : "";
  return [quiet(`${hasMore ? "The first " : ""}${count(rows.length, "row")}${which}. Click one to read it in full.`), rowGrid(table.schema.fields, rows)];
}
