// The namespaces with their tables and views, as a tree or by search.

import { get, namespacePath } from "./api.js";
import { breakable, html, quiet } from "./dom.js";
import { folder, later, pagedList, searchable, shared } from "./loading.js";
import { joined, linkToEntry, place } from "./place.js";

const NAMES_PER_PAGE = 200;

async function listEntries(levels, kind) {
  if (!levels.length) return [];
  try {
    return (await get(`v1/${namespacePath(levels)}/${kind}s`)).identifiers.map(({ name }) => ({ levels, kind, name }));
  } catch (error) {
    // A grant on a namespace below lets us see this one, but not its tables.
    if (error.status === 403) return null;
    throw error;
  }
}

async function list(levels) {
  const [{ namespaces }, tables, views] = await Promise.all([get("v1/namespaces", { parent: joined(levels) }), listEntries(levels, "table"), listEntries(levels, "view")]);
  return { namespaces, entries: [...(tables ?? []), ...(views ?? [])], isForbidden: tables === null };
}

/** A few namespaces at a time, since a browser drops requests when thousands wait. */
async function listEverything() {
  const found = [];
  for (const pending = [[]]; pending.length; ) {
    for (const { namespaces, entries } of await Promise.all(pending.splice(0, 8).map(list))) {
      pending.push(...namespaces);
      found.push(entries);
    }
  }
  return found.flat();
}

const isCurrent = (link) => `${location.hash}&`.startsWith(`${link.hash}&`);

export function markCurrent() {
  for (const link of document.querySelectorAll("a.entry")) link.classList.toggle("current", isCurrent(link));
}

function entryLink({ levels, kind, name }, ...before) {
  const link = html(`a.entry.${kind}`, { href: linkToEntry(levels, kind, name) }, before, breakable(name));
  link.classList.toggle("current", isCurrent(link));
  return link;
}

async function tree(levels) {
  const { namespaces, entries, isForbidden } = await list(levels);
  if (!namespaces.length && !entries.length) return quiet(isForbidden ? "You may not list its tables." : "Empty");
  const isOpen = (name) => namespaces.length <= 3 || `${place().namespace}\x1f`.startsWith(`${joined(name)}\x1f`);
  return [
    pagedList("namespace", namespaces, NAMES_PER_PAGE, (name) => folder("details", breakable(name.at(-1)), () => tree(name), isOpen(name))),
    pagedList("name", entries, NAMES_PER_PAGE, entryLink),
  ];
}

export function sidebar() {
  const everything = shared(listEverything);
  return searchable("Find a table", later(() => tree([])), async (matches) => {
    const found = (await everything()).filter(({ levels, name }) => matches([...levels, name].join(".")));
    if (!found.length) return quiet("No table or view has that name.");
    return pagedList("name", found, NAMES_PER_PAGE, (entry) => entryLink(entry, html("small", {}, entry.levels.join("."))));
  });
}
