// Small pieces that several views share.

import { h, number } from "./dom.js";
import { here } from "./route.js";

export const chip = ({ mark, status }, count) =>
  h(`span.chip.${mark.name}`, `${mark.sign} ${count ? `${number(count)} ` : ""}${status}`);

export const severityTag = ({ severity }) => severity && h("span.tag", severity);

export const labels = (device) => device.labels.map((label) => h("span.label", label));

export const deviceName = (device) => h("span.device", device.name, labels(device));

export const caseName = (row) => (row.mode === "sync" ? row.name : `${row.name} [${row.mode}]`);

/** The first `step` items, or as many as the address asks for, and a link to more. */
export function paged(items, query, step) {
  const shown = Math.max(Number(query.get("show")) || 0, step);
  const left = items.length - shown;
  const address = { href: here({ show: shown + step }), id: "more" };
  return [items.slice(0, shown), left > 0 && h("a.more", address, `Show more of the other ${number(left)}`)];
}

/** A table with a column for each device. Many devices get narrow columns, with their names upright. */
export function byDevice(corner, shown, body) {
  const names = shown.map((device) => h("th", { scope: "col", title: device.build }, deviceName(device)));
  const head = h("thead", h("tr", h("th", { scope: "col" }, corner), names));
  const columns = { style: `--columns:${shown.length}` };
  const card = h(
    "div.card.scroll",
    h(isDense(shown) ? "table.grid.dense" : "table.grid", columns, head, h("tbody", body)),
  );
  // The heading can stay in sight only in a box that does not scroll.
  new ResizeObserver(() =>
    card.classList.toggle("fits", card.firstChild.offsetWidth <= card.clientWidth),
  ).observe(card);
  return card;
}

export const isDense = (shown) => shown.length > 6;
