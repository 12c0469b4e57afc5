import { breakable, html } from "./dom.js";
import { joined, linkTo } from "./place.js";

/** A name after its namespace, each level of which leads to its own front page. */
export function heading(levels, name) {
  const path = levels.map((level, index) => [html("a", { href: linkTo({ namespace: joined(levels.slice(0, index + 1)) }) }, level), "."]);
  return html("h1", {}, html("span.quiet", {}, path), breakable(name));
}
