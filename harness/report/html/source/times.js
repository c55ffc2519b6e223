// How long each operation took to compile and to execute.

import { counted, h, heading, nothing, number } from "./dom.js";
import { data, devices } from "./model.js";
import { breakable, byDevice } from "./parts.js";

const milliseconds = (time) => number(Number(time.toPrecision(time < 1 ? 2 : 3)));

function timesTable([phase, operations]) {
  if (!operations.length) return null;
  const shown = devices.filter((device) => operations.some(([, times]) => times[device.index]));
  const longest = Math.max(...operations.flatMap(([, times]) => times.map((each) => each?.[0] ?? 0)));
  function cell(times) {
    if (!times) return h("td");
    const [median, most, count] = times;
    const strength = Math.round(45 * Math.sqrt(median / longest || 0));
    const title = `${counted(count, "case")}; the longest took ${milliseconds(most)} ms`;
    return h("td", h("span.cell.time", { title, style: `--strength:${strength}%` }, milliseconds(median)));
  }
  const lines = operations.map(([name, times]) =>
    h(
      "tr",
      h("th", { scope: "row" }, breakable(name)),
      shown.map((device) => cell(times[device.index])),
    ),
  );
  return [
    heading(`Time to ${phase}`, "the median case, in milliseconds"),
    byDevice("Operation", shown, lines),
  ];
}

export function timesView() {
  const tables = Object.entries(data.times).map(timesTable).filter(Boolean);
  return tables.length ? tables : [heading("Times"), nothing("No time was measured in this run.")];
}
