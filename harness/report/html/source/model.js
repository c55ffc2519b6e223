// The run, as data.py embeds it: a row for each case and mode, and in each row a cell for each device.

import { link } from "./route.js";

export const data = JSON.parse(document.getElementById("data").textContent);

export const devices = data.devices.map((device, index) => ({ ...device, index }));

export const marks = data.marks.map((mark, index) => ({ ...mark, index }));

export const rows = data.rows.map((numbers, index) => {
  const [spec, name, mode, operation, type, variation] = numbers.map((each) => data.names[each]);
  return { spec, name, mode, operation, type: type || "other", variation, start: index * devices.length };
});

/** A row's real operations. A graph of several has them as its variation. */
export const chainOf = (row) => (row.variation.includes(" + ") ? row.variation : row.operation);

const outcomes = data.outcomes.map((outcome) => {
  if (!outcome) return null;
  const [status, mark, finding, caveat, phase, severity] = outcome;
  return { status, severity, mark: marks[mark], finding, caveat: phase ? `${caveat}, at ${phase}` : caveat };
});

export const outcomeOf = (row, device) => outcomes[data.cells[row.start + device.index]];

export const cellAt = (place) => [rows[Math.floor(place / devices.length)], devices[place % devices.length]];

const SEARCHED_NOTES = [0, 1, 5]; // the message, the diagnosis and the condition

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
  new: ["new failures", ({ mark }) => mark.name === "failed"],
  expected: ["expected failures", ({ mark }) => mark.name === "known"],
  changed: ["changed from the baseline", ({ mark }) => mark.name === "failed" || mark.name === "changed"],
};

function outcomeTest(query) {
  const status = query.get("status");
  const finding = query.get("finding");
  const mark = query.get("mark");
  const fits = Object.hasOwn(STANDINGS, status) ? STANDINGS[status][1] : (each) => each.status === status;
  return (each) =>
    each &&
    (!status || fits(each)) &&
    (!mark || each.mark.name === mark) &&
    (!finding || each.finding === Number(finding));
}

/** A word is found anywhere, but a type's name only at its start: `int8` is no part of `uint8`. */
function patternOf(word) {
  const literal = word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  return new RegExp(/^(int|float)\d/i.test(word) ? `(?<![ub])${literal}` : literal, "i");
}

function outcomeWords(outcome) {
  if (!outcome) return "";
  return [outcome.status, outcome.severity, outcome.caveat, data.findings[outcome.finding]?.baseline].join(
    " ",
  );
}

/** Each word must be in a result's names, its device's, its standing, or its notes. */
function wordsTest(query) {
  const words = (query.get("q") ?? "").split(/\s+/).filter(Boolean).map(patternOf);
  if (!words.length) return () => () => true;
  const among = [devices.map(({ name }) => name), outcomes.map(outcomeWords), data.texts];
  const searches = words.map((word) => [word, ...among.map((texts) => texts.map((text) => word.test(text)))]);
  return (row) => {
    const own = `${row.name} ${row.spec} ${row.operation} ${row.type} ${row.variation}`;
    const rest = searches.filter(([word]) => !word.test(own));
    return (place) =>
      rest.every(
        ([, inDevice, inOutcome, inText]) =>
          inDevice[place % devices.length] ||
          inOutcome[data.cells[place]] ||
          data.notes[place]?.some((text, at) => SEARCHED_NOTES.includes(at) && inText[text]),
      );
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
