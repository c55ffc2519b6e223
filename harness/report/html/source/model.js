// The run, as data.py embeds it: a row for each case and mode, and in each row a cell for each device.

import { link } from "./route.js";

export const data = JSON.parse(document.getElementById("data").textContent);

export const devices = data.devices.map((device, index) => ({ ...device, index }));

export const marks = data.marks.map((mark, index) => ({ ...mark, index }));

export const rows = data.rows.map((numbers, index) => {
  const [spec, name, mode, operation, type, variation] = numbers.map((each) => data.names[each]);
  return { spec, name, mode, operation, type: type || "other", variation, start: index * devices.length };
});

const outcomes = data.outcomes.map((outcome) => {
  if (!outcome) return null;
  const [status, mark, finding, caveat, phase, severity] = outcome;
  return { status, severity, mark: marks[mark], finding, caveat: phase ? `${caveat}, at ${phase}` : caveat };
});

export const outcomeOf = (row, device) => outcomes[data.cells[row.start + device.index]];

export const cellAt = (place) => [rows[Math.floor(place / devices.length)], devices[place % devices.length]];

/** A result's words, or null if it has none here. */
export function noteOf(row, device) {
  const note = data.notes[row.start + device.index];
  if (!note) return null;
  const [message, diagnosis, since, repeat, folder, condition, precision] = note.map((each) =>
    data.texts[each].split("\0").join(row.name),
  );
  return { message, diagnosis, since, repeat, folder, condition, precision };
}

export const resultLink = (row, device) =>
  link({ view: "result", spec: row.spec, case: row.name, on: device.name, in: row.mode });

export const STANDINGS = {
  failing: ["any failure", ({ mark }) => mark.name === "failed" || mark.name === "known"],
  changed: ["changed from the baseline", ({ mark }) => mark.name === "failed" || mark.name === "changed"],
};

function outcomeTest(query) {
  const status = query.get("status");
  const finding = query.get("finding");
  const fits = Object.hasOwn(STANDINGS, status) ? STANDINGS[status][1] : (each) => each.status === status;
  return (each) => each && (!status || fits(each)) && (!finding || each.finding === Number(finding));
}

function wordsTest(query) {
  const words = (query.get("q") ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  if (!words.length) return () => () => true;
  const texts = data.texts.map((text) => text.toLowerCase());
  return (row) => {
    const own = `${row.name} ${row.spec} ${row.operation} ${row.type}`.toLowerCase();
    const rest = words.filter((word) => !own.includes(word));
    return (place) =>
      rest.every((word) => data.notes[place]?.slice(0, 2).some((text) => texts[text].includes(word)));
  };
}

export function devicesOf(query) {
  return devices.filter((device) => !query.get("device") || device.name === query.get("device"));
}

/** Calls `visit(row, device, outcome)` for each result that the query's filters let through. */
export function eachResult(query, visit) {
  const wanted = ["type", "mode", "operation", "variation"].map((key) => [key, query.get(key)]);
  const allowed = outcomes.map(outcomeTest(query));
  const shown = devicesOf(query);
  const testFor = wordsTest(query);
  for (const row of rows) {
    if (wanted.some(([key, value]) => value && row[key] !== value)) continue;
    const hasWords = testFor(row);
    for (const device of shown) {
      const place = row.start + device.index;
      if (allowed[data.cells[place]] && hasWords(place)) visit(row, device, outcomes[data.cells[place]]);
    }
  }
}
