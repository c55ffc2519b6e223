// Operations by devices, opening into types, then variations, then cases.

import { compact, h, heading, nothing, number } from "./dom.js";
import { devicesOf, eachResult, marks, outcomeOf, resultLink } from "./model.js";
import { breakable, byDevice, caseName, isDense, statusText } from "./parts.js";
import { filtered, here } from "./route.js";

const LEVELS = ["operation", "type", "variation"];
const CASES_SHOWN = 100;
// A screen reader gets a cell's title, which has words for its signs.
const UNSPOKEN = { "aria-hidden": true };

const branch = (path) => ({ path, counts: [], children: new Map() });

/** Counts by device and mark, at the top and under each branch that is open. */
function tree(query, open) {
  const root = branch([]);
  let line = [];
  let last = null;
  eachResult(query, (row, device, outcome) => {
    if (row !== last) line = descend(root, row, open);
    last = row;
    for (const node of line) {
      node.counts[device.index] ??= marks.map(() => 0);
      node.counts[device.index][outcome.mark.index] += 1;
    }
  });
  return root;
}

function descend(root, row, open) {
  const line = [root];
  for (const key of [...LEVELS.map((level) => row[level]), row]) {
    const parent = line.at(-1);
    if (parent !== root && !open.has(parent.path.join("/"))) break;
    if (!parent.children.has(key)) parent.children.set(key, branch([...parent.path, key]));
    line.push(parent.children.get(key));
  }
  return line;
}

const narrowedTo = (node) => Object.fromEntries(node.path.map((value, level) => [LEVELS[level], value]));

function tallyCell(node, device, dense) {
  const counts = node.counts[device.index];
  if (!counts) return h("td");
  const present = marks.filter((mark) => counts[mark.index]);
  const words = present.map((mark) => `${number(counts[mark.index])} ${mark.words}`).join(", ");
  const title = `${node.path.join(" ") || "All"} on ${device.name}: ${words}`;
  node.link ??= filtered("results", { ...narrowedTo(node), device: "" });
  const href = `${node.link}&device=${encodeURIComponent(device.name)}`;
  const figures = (dense ? present.slice(0, 1) : present).map((mark) =>
    h(
      `span.${mark.name}`,
      UNSPOKEN,
      h("span.sign", mark.sign),
      (dense ? compact : number)(counts[mark.index]),
    ),
  );
  const shares = present.map((mark) => h(`i.${mark.name}`, { style: `flex:${counts[mark.index]}` }));
  const meter = present.length > 1 && h("span.meter", shares.reverse());
  return h("td", h(`a.cell.${present[0].name}`, { href, title }, figures, meter));
}

function caseCell(node, device, dense) {
  if (!node.counts[device.index]) return h("td");
  const row = node.path.at(-1);
  const outcome = outcomeOf(row, device);
  const [{ mark }, status] = [outcome, statusText(outcome)];
  const title = `${caseName(row)} on ${device.name}: ${status}`;
  const address = { href: resultLink(row, device), title };
  return h(
    "td",
    h(`a.cell.${mark.name}`, address, h("span", UNSPOKEN, h("span.sign", mark.sign), !dense && status)),
  );
}

function toggle(node, open) {
  const id = node.path.join("/");
  const next = open.has(id) ? [...open].filter((each) => each !== id) : [...open, id];
  const state = { href: here({ open: next }), id: `open-${id}`, "aria-expanded": open.has(id) };
  return h("a.toggle", state, h("span", breakable(node.path.at(-1))));
}

const sortKey = (name) => (name === "plain" ? "" : name.replace(/^\(/, "\uffff"));

function linesUnder(parent, shown, open) {
  const depth = parent.path.length;
  const line = (name, node, cell) =>
    h(
      `tr.depth-${depth}`,
      h("th", { scope: "row" }, name),
      shown.map((each) => cell(node, each, isDense(shown))),
    );
  if (depth < LEVELS.length) {
    const sorted = [...parent.children].sort(([a], [b]) => (sortKey(a) < sortKey(b) ? -1 : 1));
    return sorted.map(([, node]) => [
      line(toggle(node, open), node, tallyCell),
      linesUnder(node, shown, open),
    ]);
  }
  const cases = [...parent.children]
    .slice(0, CASES_SHOWN)
    .map(([row, node]) => line(breakable(caseName(row)), node, caseCell));
  const all = h("a", { href: filtered("results", narrowedTo(parent)) }, "The other cases");
  return [cases, parent.children.size > CASES_SHOWN && h(`tr.depth-${depth}`, h("th", all))];
}

export function matrixView(query) {
  const open = new Set(query.getAll("open"));
  const root = tree(query, open);
  if (!root.children.size) return [heading("Matrix"), nothing("No result matches.")];
  const shown = devicesOf(query);
  const legend = marks
    .filter((mark) => root.counts.some((counts) => counts[mark.index]))
    .map((mark) => h("span.key", h(`span.sign.${mark.name}`, mark.sign), mark.words));
  const totals = shown.map((device) => tallyCell(root, device, isDense(shown)));
  const total = h("tr.total", h("th", { scope: "row" }, "All"), totals);
  return [heading("Matrix", legend), byDevice("Operation", shown, [total, linesUnder(root, shown, open)])];
}
