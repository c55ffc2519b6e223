// Small pieces that several views share.

import { withArrows } from "./arrows.js";
import { h, number } from "./dom.js";
import { data } from "./model.js";
import { here } from "./route.js";

/** Such as `fail, new`. Colour alone would not tell a new failure from an expected one. */
export function statusText({ mark, status }) {
  const standing = data.hasBaseline && { failed: "new", known: "expected" }[mark.name];
  return standing ? `${status}, ${standing}` : status;
}

export const chip = (outcome, count) =>
  h(
    `span.chip.${outcome.mark.name}`,
    `${outcome.mark.sign} ${count ? `${number(count)} ` : ""}${statusText(outcome)}`,
  );

/** A name that may break after its underscores. */
export const breakable = (name) => name.split(/(?<=_)/).map((part, at) => [at > 0 && h("wbr"), part]);

export const severityTag = ({ severity }) => severity && h("span.tag", severity);

export const labels = (device) => device.labels.map((label) => h("span.label", label));

export const deviceName = (device) => h("span.device", device.name, labels(device));

export const caseName = (row) => (row.mode === "sync" ? row.name : `${row.name} [${row.mode}]`);

/** The first `step` items, or as many as the address asks for, and a link to more. */
export function paged(items, query, step) {
  const shown = Math.max(Number(query.get("show")) || 0, step);
  const left = items.length - shown;
  const address = { href: here({ show: shown + step }) };
  return [items.slice(0, shown), left > 0 && h("a.more", address, `Show more of the other ${number(left)}`)];
}

/** A table with a column for each device. Many devices get narrow columns, with their names upright. */
export function byDevice(corner, shown, body) {
  const names = shown.map((device) => h("th", { scope: "col", title: device.build }, deviceName(device)));
  const head = h("thead", h("tr", h("th", { scope: "col" }, corner), names));
  // A heading sticks only in a box that does not scroll. So the body alone does, and the heading follows it.
  const lines = h("tbody.scroll", body, { onscroll: () => head.scrollTo(lines.scrollLeft, 0) });
  if (!lines.querySelector("a")) lines.tabIndex = 0;
  const columns = { style: `--columns:${shown.length}` };
  return h(
    "div.card",
    withArrows(h(isDense(shown) ? "table.grid.dense" : "table.grid", columns, head, lines)),
  );
}

export const isDense = (shown) => shown.length > 6;
