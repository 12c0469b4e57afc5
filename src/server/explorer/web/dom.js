// Builds elements. Strings only ever become text nodes, so nothing from the catalog can become markup.

/** Flattens nested lists of nodes, and leaves out the parts that a condition has made empty. */
export const nodesOf = (content) => [content].flat(Infinity).filter((node) => node !== null && node !== undefined && node !== false);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value !== false && value !== undefined) element.setAttribute(name, value);
  }
  for (const node of nodesOf(children)) element.append(node);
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

export const card = (title, ...children) => html("section.card", {}, html("h2", {}, title), children);
export const quiet = (...children) => html("p.quiet", {}, children);

/** A name whose lines break between its words. */
export const breakable = (name) => name.split(/(?<=[_.])/).map((part, index) => [index > 0 && html("wbr"), part]);

export function grid(columns, rows) {
  const head = html("thead", {}, html("tr", {}, columns.map((name) => html("th", {}, name))));
  const body = html("tbody", {}, rows.map((row) => html("tr", {}, row.map((value) => html("td", {}, value)))));
  return html("div.scroll", {}, html("table", {}, head, body));
}

export function facts(pairs) {
  const shown = pairs.filter(([, value]) => value !== undefined && value !== null && value !== "");
  return html("dl", {}, shown.map(([name, value]) => [html("dt", {}, name), html("dd", {}, String(value))]));
}
