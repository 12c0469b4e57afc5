// Parts of the page that come later: from the server, when opened, or a page at a time.

import { html, nodesOf, quiet } from "./dom.js";
import { count } from "./format.js";

/** Loads again every part that has failed, since one cause often fails several. */
export function retryAll() {
  for (const holder of document.querySelectorAll(".later.failed")) holder.dispatchEvent(new Event("retry"));
}

export function failure(error, ...waysOn) {
  const retry = error.status !== 400 && html("button.retry", { onclick: retryAll }, "Try again");
  return html("div.failure", { role: "alert" }, html("p.error", {}, error.message), retry, waysOn);
}

/** A placeholder that becomes what `load` gives, or what `explain` makes of its error. */
export function later(load, explain = failure) {
  const holder = html("div.later");
  const attempt = async () => {
    holder.classList.remove("failed");
    holder.replaceChildren(quiet("Loading…"));
    try {
      holder.replaceChildren(...nodesOf(await load()));
    } catch (error) {
      holder.classList.add("failed");
      holder.replaceChildren(...nodesOf(explain(error)));
    }
  };
  holder.addEventListener("retry", attempt);
  attempt();
  return holder;
}

/** For a part that is left out if it fails. */
export const unmentioned = () => [];

/** Gives all callers one answer of `load`. A failure is forgotten, so that it can be tried again. */
export function shared(load) {
  let answer;
  return () => {
    answer ??= load().catch((error) => {
      answer = undefined;
      throw error;
    });
    return answer;
  };
}

/** A node that opens. `contents` is called when it first does. */
export function folder(tag, summary, contents, isOpen = false) {
  const element = html(tag, {}, html("summary", {}, summary));
  const load = () => element.childElementCount === 1 && element.append(later(contents));
  element.addEventListener("toggle", load);
  if (isOpen) {
    element.open = true;
    load();
  }
  return element;
}

/** Shows items a page at a time. `page(offset)` gives `{ nodes, total }`, whose total may be Infinity. */
export async function paged(noun, page, offset = 0) {
  const { nodes, total } = await page(offset);
  const left = total - offset - nodes.length;
  if (left <= 0) return nodes;
  const onclick = () => more.replaceWith(later(() => paged(noun, page, offset + nodes.length)));
  const more = html("button.more", { onclick }, left === Infinity ? "Show more" : `Show more: ${count(left, noun)} left`);
  return [nodes, more];
}

/** The same for items that are at hand. */
export function pagedList(noun, items, size, draw) {
  return later(() => paged(noun, (offset) => ({ nodes: items.slice(offset, offset + size).map((item) => draw(item)), total: items.length })));
}

/** A search box above `whole`. While it has words, it shows `results(matches)`, where `matches` tests a text for all of them. */
export function searchable(label, whole, results) {
  const found = html("div");
  const oninput = ({ target }) => {
    const words = target.value.toLowerCase().split(/\s+/).filter(Boolean);
    const matches = (text) => words.every((word) => text.toLowerCase().includes(word));
    whole.hidden = words.length > 0;
    found.replaceChildren(...(whole.hidden ? [later(() => results(matches))] : []));
  };
  return [html("input.search", { type: "search", placeholder: label, "aria-label": label, spellcheck: "false", oninput }), whole, found];
}
