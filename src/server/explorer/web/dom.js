// Builds elements. Strings only ever become text nodes, so nothing from the catalog can become markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value !== false && value !== undefined) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter((child) => child !== null && child !== undefined && child !== false));
  return element;
}

/** `tag` may end in classes, as in `div.card.wide`. */
export function html(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = fill(document.createElement(name), attributes, children);
  element.classList.add(...classes.filter(Boolean));
  return element;
}

export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** A placeholder that becomes what `load` gives, or its error. */
export function later(load) {
  const holder = html("div.later", {}, html("p.quiet.loading", {}, "Loading…"));
  load().then(
    (content) => holder.replaceChildren(...[content].flat(Infinity).filter(Boolean)),
    (error) => holder.replaceChildren(html("p.error", { role: "alert" }, error.message)),
  );
  return holder;
}

/** A node that opens. `contents` is called when it first does. */
export function folder(tag, summary, contents, isOpen = false) {
  const element = html(tag, {}, html("summary", {}, summary));
  const load = () => element.childElementCount === 1 && element.append(later(async () => contents()));
  element.addEventListener("toggle", load);
  if (isOpen) {
    element.open = true;
    load();
  }
  return element;
}

/** Shows the items a page at a time. `page(offset)` gives `{ nodes, total }`. */
export async function paged(noun, page, offset = 0) {
  const { nodes, total } = await page(offset);
  const left = total - offset - nodes.length;
  if (left <= 0) return nodes;
  const onclick = () => more.replaceWith(later(() => paged(noun, page, offset + nodes.length)));
  const more = html("button.more", { onclick }, `Show more: ${count(left, noun)} left`);
  return [nodes, more];
}

export function grid(columns, rows) {
  const cell = (value) => (value === null ? html("td.quiet", {}, "NULL") : html("td", {}, value));
  const head = html("thead", {}, html("tr", {}, columns.map((name) => html("th", {}, name))));
  return html("div.scroll", {}, html("table", {}, head, html("tbody", {}, rows.map((row) => html("tr", {}, row.map(cell))))));
}

export function facts(pairs) {
  const shown = pairs.filter(([, value]) => value !== undefined && value !== "");
  return html("dl", {}, shown.map(([name, value]) => [html("dt", {}, name), html("dd", {}, String(value))]));
}

export const card = (title, ...children) => html("section.card", {}, html("h2", {}, title), children);
export const number = (value) => Number(value).toLocaleString("en-US");
export const count = (value, noun) => `${number(value)} ${noun}${Number(value) === 1 ? "" : "s"}`;
export const fileName = (path) => path.slice(path.lastIndexOf("/") + 1);
export const time = (ms) => new Date(ms).toISOString().replace("T", " ").slice(0, 19) + " UTC";

export function bytes(value) {
  const power = Math.min(5, Math.max(0, Math.floor(Math.log2(value) / 10)));
  const scaled = value / 1024 ** power;
  return `${Number(scaled.toFixed(scaled < 10 ? 1 : 0))} ${["B", "KiB", "MiB", "GiB", "TiB", "PiB"][power]}`;
}
