// What a device takes, by operation and type, and why it does not take the rest.

import { counted, h, heading, listed, nothing, number, scrollable, terms } from "./dom.js";
import { data, devices } from "./model.js";
import { breakable, labels } from "./parts.js";
import { here, link } from "./route.js";

const { levels } = data.support;
// The order of a row's counts, with how each is drawn. Its bar leaves out what was not tested.
const SHARES = ["faulty", "faulty", "imprecise", "supported", "refused"];

function cellOf([level, right, tested, ...pairs], support) {
  const reasons = [];
  for (let at = 0; at < pairs.length; at += 2) reasons.push([support.reasons[pairs[at]], pairs[at + 1]]);
  const star = reasons.some(([{ outcome }]) => outcome === "right") ? "*" : "";
  return { level: levels[level], reasons, figure: tested ? `${number(right)}/${number(tested)}${star}` : "" };
}

const levelSign = (level) => h("span.sign", { "aria-hidden": "true" }, level.sign);

function typeCell(cell, type) {
  if (!cell) return h("td.no-case");
  const { level, figure, reasons } = cell;
  const title = [level.words, ...reasons.map(([{ words }, count]) => `${words}: ${number(count)}`)].join(
    "\n",
  );
  const words = h("span.unseen", `${level.words} `);
  return h(
    "td",
    { "data-type": type },
    h(`span.level.${level.name}`, { title }, levelSign(level), words, figure),
  );
}

/** Such as `Left to the CPU: 12 in int16, uint16`. */
function whyLine(total, cells, types) {
  const parts = total.reasons
    .toSorted(([a], [b]) => a.number - b.number)
    .map(([reason, count]) => {
      const where = types.filter((_, at) => cells[at]?.reasons.some(([each]) => each === reason));
      const isEverywhere = where.length > 2 && where.length === cells.filter(Boolean).length;
      const lead = reason.outcome === "not_tested" ? "Not tested. " : "";
      const scope = isEverywhere ? "every type" : listed(where, 6);
      return h("span", `${lead}${reason.words}: ${counted(count, "case")}, in ${scope}.`);
    });
  return parts.length > 0 && h("tr.why", h("td", { colspan: types.length + 2 }, h("div", parts)));
}

function operationLines({ operation, total, counts, cells }, support, device) {
  const shares = SHARES.map((name, at) => counts[at] > 0 && h(`i.${name}`, { style: `flex:${counts[at]}` }));
  const href = link({ view: "results", device: device.name, operation });
  const { level, figure } = total;
  return h(
    "tbody",
    h(
      "tr",
      h("th", { scope: "row" }, h("a", { href }, breakable(operation))),
      h(
        `td.overall.${level.name}`,
        h("b", levelSign(level), level.words),
        h("span.muted", ` ${figure}`),
        h(
          "span.meter",
          [3, 2, 1, 0, 4].map((at) => shares[at]),
        ),
      ),
      cells.map((cell, at) => typeCell(cell, support.types[at])),
    ),
    whyLine(total, cells, support.types),
  );
}

function supportTable(lines, support, device) {
  const names = ["Operation", "All types", ...support.types].map((name) => h("th", { scope: "col" }, name));
  const body = lines.map((line) => operationLines(line, support, device));
  const region = scrollable(`Support on ${device.name}`);
  // On paper nothing scrolls, so it shrinks to fit.
  const scale = { style: `--paper:${Math.min(0.75, 940 / (380 + 64 * support.types.length))}` };
  return h("div.card.support-table", region, scale, h("table", h("thead", h("tr", names)), body));
}

/** The key to the signs. Each entry counts its operations, and shows those alone. */
function levelKey(lines, chosen) {
  const entries = levels.map((level) => {
    const count = lines.filter(({ total }) => total.level === level).length;
    const isChosen = level === chosen;
    const state = {
      href: here({ level: isChosen ? "" : level.name }),
      id: `level-${level.name}`,
      "aria-current": isChosen ? "true" : undefined,
    };
    const words = [h("b", levelSign(level), `${number(count)} ${level.words}`), h("small", level.meaning)];
    return count ? h(`a.pill.${level.name}`, state, words) : h(`span.pill.${level.name}`, words);
  });
  return h("div.levels", entries);
}

function reasonSections({ reasons }) {
  const entry = ({ words, count, operations, quotes }) =>
    h(
      "div.reason",
      h(
        "h3",
        words,
        h("span.muted", ` ${counted(count, "case")} of ${counted(operations.length, "operation")}`),
      ),
      h("p", operations.join(", ")),
      quotes.map(([quote, times]) => h("small", `${number(times)} such as: `, h("q", quote))),
    );
  return [...Map.groupBy(reasons, ({ title }) => title)].map(([title, alike]) => [
    heading(title),
    h("div.card", alike.map(entry)),
  ]);
}

function devicePicker(current) {
  const pills = devices.map((device) => {
    const state = { id: `support-${device.index}`, "aria-current": device === current ? "true" : undefined };
    return h("a.pill", { href: here({ device: device.name, level: "" }) }, state, device.name);
  });
  return devices.length > 1 && h("nav.chips.picker", { "aria-label": "Device" }, pills);
}

export function supportView(query) {
  const device = devices.find(({ name }) => name === query.get("device")) ?? devices[0];
  if (!device) return [heading("What does this device take?"), nothing("This run has no results.")];
  const support = data.support.devices[device.index];
  for (const [at, reason] of support.reasons.entries()) reason.number = at;
  const lines = support.rows.map(([operation, total, counts, cells]) => ({
    operation,
    counts,
    total: cellOf(total, support),
    cells: cells.map((cell) => (cell ? cellOf(cell, support) : null)),
  }));
  const chosen = levels.find(({ name }) => name === query.get("level"));
  const shown = lines.filter(({ total }) => !chosen || total.level === chosen);
  const files = ["support.md", "support.csv"].map((name) => h("a", { href: name }, name));
  const printer = h("button", { type: "button", onclick: () => print() }, "Print");
  const extent = `${chosen ? `${number(shown.length)} of ` : ""}${counted(lines.length, "operation")}`;
  return h(
    "section.support",
    devicePicker(device),
    heading(["What does ", device.name, " take?", labels(device)], h("span.links.exports", files, printer)),
    h("div.card.padded.facts", terms(support.facts)),
    data.support.caveat && h("p.notice.flaky", data.support.caveat),
    lines.length > 0
      ? [
          heading(extent, data.support.method),
          levelKey(lines, chosen),
          supportTable(shown, support, device),
          reasonSections(support),
        ]
      : nothing("The run has no case of a single operation on this device."),
  );
}
