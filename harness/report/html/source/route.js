// All that a view shows follows from the address's fragment, so every view has a link.

export const FILTERS = ["status", "type", "device", "mode", "q", "operation", "variation", "finding", "mark"];

export const route = () => new URLSearchParams(location.hash.slice(1));

/** A link to `changes` applied to `base`. An empty value removes its key. */
export function link(changes, base = "") {
  const next = new URLSearchParams(base);
  for (const [key, value] of Object.entries(changes)) {
    next.delete(key);
    for (const each of [value].flat()) if (each || each === 0) next.append(key, each);
  }
  return `#${next}`;
}

export const here = (changes) => link(changes, route());

/** A link to another view, under the same filters, or under those of another query. */
export function filtered(view, changes = {}, query = route()) {
  return link({ view, ...Object.fromEntries(FILTERS.map((key) => [key, query.get(key)])), ...changes });
}
