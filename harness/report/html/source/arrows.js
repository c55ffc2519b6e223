// A table is one stop for Tab, and the arrow keys move within it.

import { h } from "./dom.js";

const PAGE_ROWS = 10;

const linksOf = (line) => [...line.querySelectorAll("a[href]")];

/** The link in `line` that is in this column, or the nearest before it. */
function inColumn(line, column) {
  const links = line ? linksOf(line) : [];
  return links.findLast((link) => link.closest("th, td").cellIndex <= column) ?? links[0];
}

function destination(body, { key, target, ctrlKey }) {
  const lines = [...body.rows].filter((line) => line.querySelector("a[href]"));
  const at = lines.indexOf(target.closest("tr"));
  const beside = linksOf(lines[at]);
  const down = (by) =>
    inColumn(lines[Math.min(Math.max(at + by, 0), lines.length - 1)], target.closest("th, td").cellIndex);
  const moves = {
    ArrowLeft: () => beside[beside.indexOf(target) - 1] ?? target,
    ArrowRight: () => beside[beside.indexOf(target) + 1] ?? target,
    ArrowUp: () => down(-1),
    ArrowDown: () => down(1),
    PageUp: () => down(-PAGE_ROWS),
    PageDown: () => down(PAGE_ROWS),
    Home: () => (ctrlKey ? down(-Infinity) : beside[0]),
    End: () => (ctrlKey ? down(Infinity) : beside.at(-1)),
  };
  if (Object.hasOwn(moves, key)) return moves[key]();
  if (ctrlKey || !/^[a-z]$/i.test(key)) return null;
  const following = [...lines.slice(at + 1), ...lines.slice(0, at + 1)].map((line) => linksOf(line)[0]);
  return following.find((link) => link.textContent.toLowerCase().startsWith(key.toLowerCase()));
}

/** Returns the table, and a hint that shows while the keyboard is in it. */
export function withArrows(table) {
  const [body] = table.tBodies;
  const links = linksOf(body);
  if (!links.length) return table;
  let stop = links[0];
  for (const link of links) link.tabIndex = link === stop ? 0 : -1;
  table.setAttribute("role", "grid");
  body.addEventListener("focusin", ({ target }) => {
    if (!target.matches("a")) return;
    stop.tabIndex = -1;
    stop = target;
    stop.tabIndex = 0;
  });
  body.addEventListener("keydown", (event) => {
    const next = event.target === stop && !(event.altKey || event.metaKey) && destination(body, event);
    if (!next) return;
    event.preventDefault();
    next.focus({ preventScroll: true });
    next.scrollIntoView({ block: "nearest", inline: "nearest" });
  });
  return [table, h("p.hint", "Arrow keys move, a letter finds a row, and Enter opens.")];
}
