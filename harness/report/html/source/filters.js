// The bar of filters. It is built once, so that typing in it survives each redrawing.

import { h } from "./dom.js";
import { data, devices, marks, rows, STANDINGS } from "./model.js";
import { FILTERS, here, route } from "./route.js";

const distinct = (key) => [...new Set(rows.map((row) => row[key]))].sort().map((value) => [value, value]);

function menu(key, name, options) {
  function onchange({ target }) {
    location.hash = here({ [key]: target.value, show: "" });
  }
  const choices = [["", "all"], ...options].map(([value, words]) => h("option", { value }, words));
  return h("label", name, h("select", { name: key, id: `filter-${key}`, onchange }, choices));
}

function typed({ target }) {
  history.replaceState(null, "", here({ q: target.value, show: "" }));
  dispatchEvent(new HashChangeEvent("hashchange"));
}

const standings = Object.entries(STANDINGS)
  .filter(([key]) => data.hasBaseline || key === "failing")
  .map(([key, [words]]) => [key, words]);
const searchHint = { placeholder: "Search cases, devices and messages", "aria-label": "Search" };
const narrowing = h("span.chips");

export const filterBar = h(
  "div.filters",
  { role: "search" },
  h("input", { type: "search", name: "q", id: "filter-q", oninput: typed }, searchHint),
  menu("status", "Status", [...standings, ...data.statuses.map((status) => [status, status])]),
  menu("type", "Type", distinct("type")),
  menu(
    "device",
    "Device",
    devices.map(({ name }) => [name, name]),
  ),
  menu("mode", "Mode", distinct("mode")),
  narrowing,
);

let lastFiltered = "";

/** The filters of this view, or of the last that had any. The history keeps them for a reload. */
export function filtersInForce(hasFilters) {
  lastFiltered = hasFilters ? String(route()) : (history.state?.filters ?? lastFiltered);
  if (!hasFilters) history.replaceState({ ...history.state, filters: lastFiltered }, "");
  return new URLSearchParams(lastFiltered);
}

export function showFilters() {
  const query = route();
  for (const field of filterBar.querySelectorAll("[name]")) {
    const value = query.get(field.name) ?? "";
    if (field.value !== value) field.value = value;
  }
  const pills = ["operation", "variation", "finding", "mark"]
    .filter((key) => query.get(key))
    .map((key) => {
      const named = {
        finding: "one finding",
        mark: marks.find(({ name }) => name === query.get(key))?.words,
      };
      const words = named[key] ?? query.get(key);
      return h(
        "a.pill",
        { href: here({ [key]: "" }), "aria-label": `Remove the filter ${words}` },
        `${words} ×`,
      );
    });
  const cleared = here(Object.fromEntries(FILTERS.map((key) => [key, ""])));
  if (FILTERS.some((key) => query.get(key))) pills.push(h("a", { href: cleared }, "Clear"));
  narrowing.replaceChildren(...pills);
}
