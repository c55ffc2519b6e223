// Results that share a cause, as one card. A card describes only what the filters let through.

import { bugReport } from "./bug-report.js";
import { counted, h, heading, listed, nothing, number } from "./dom.js";
import { chainOf, data, eachResult, noteOf, resultLink } from "./model.js";
import { chip, deviceName, paged, severityTag } from "./parts.js";
import { FILTERS, filtered } from "./route.js";

const DEVICES_NAMED = 4;
const CONDITIONS_SHOWN = 3;

const countIn = (counts, key, count = 1) => counts.set(key, (counts.get(key) ?? 0) + count);

const commonest = (counts) => [...counts].sort((a, b) => b[1] - a[1]).map(([key]) => key);

/** The findings that the filters let through, each with the results that are left of it. */
export function findingsOf(query, wanted = () => true) {
  const found = [];
  eachResult(query, (row, device, outcome) => {
    const index = outcome.finding;
    if (index < 0 || !wanted(outcome)) return;
    found[index] ??= { ...data.findings[index], index, outcome, shown: [] };
    found[index].shown.push([row, device]);
  });
  return found.filter(Boolean);
}

/** How many of the results that are shown have each condition, cause and onset. */
function facetsOf({ index, shown }) {
  const [byCell, byDevice] = [new Map(), new Map()];
  for (const facet of data.facets[index]) {
    if (facet.cells) for (const cell of facet.cells) byCell.set(cell, facet);
    else byDevice.set(facet.device, facet);
  }
  const counts = new Map();
  for (const [row, device] of byDevice.size ? shown : []) {
    countIn(counts, byCell.get(row.start + device.index) ?? byDevice.get(device.name));
  }
  return [...counts];
}

function subjectOf(shown) {
  function namesOf(nameOf) {
    const counts = new Map();
    for (const [row] of shown) countIn(counts, nameOf(row));
    return commonest(counts);
  }
  const operations = namesOf(chainOf);
  const types = namesOf((row) => row.type).filter((type) => type !== "other");
  const modes = namesOf((row) => row.mode);
  const words = [
    listed(operations),
    types.length > 0 && `(${listed(types, 5)})`,
    modes.join() !== "sync" && `in ${listed(modes)} mode`,
  ];
  return [words.filter(Boolean).join(" "), operations];
}

/** Each names its operation and its device, where the card has several. It has counts only if all are shown. */
function conditionsOf(index, facets, operations, on) {
  const [counts, hidden] = [new Map(), new Map()];
  const keyOf = ({ owner, condition, device }) => [owner, condition, device].join("\0");
  for (const facet of data.facets[index]) countIn(hidden, keyOf(facet), facet.count);
  for (const [facet, count] of facets) countIn(hidden, keyOf(facet), -count);
  for (const [facet, count] of facets.filter(([{ condition }]) => condition)) {
    const { owner, device } = facet;
    const condition = hidden.get(keyOf(facet)) ? facet.rule : facet.condition;
    const isNamed = !owner.startsWith("(") && (operations.length > 1 || owner !== operations[0]);
    countIn(
      counts,
      `${on.length > 1 ? `on ${device}, ` : ""}${isNamed ? `${owner} ` : ""}${condition}`,
      count,
    );
  }
  const more = counts.size - CONDITIONS_SHOWN;
  return [...commonest(counts).slice(0, CONDITIONS_SHOWN), ...(more > 0 ? [`and ${more} more`] : [])];
}

function causeOf(facets, total) {
  const counts = new Map();
  for (const [{ fault }, count] of facets) if (fault) countIn(counts, fault, count);
  const share = (count) => (count < total ? `, in ${number(count)} of ${number(total)}` : "");
  return listed(commonest(counts).map((fault) => data.causes[fault] + share(counts.get(fault))));
}

function sinceOf(facets) {
  const dated = facets.filter(([{ since }]) => since);
  if (!dated.length) return "";
  const [[oldest]] = dated.toSorted(([a], [b]) => b.onset[0] - a.onset[0] || b.onset[1] - a.onset[1]);
  const fresh = dated.reduce((sum, [{ onset }, count]) => sum + (onset[0] ? 0 : count), 0);
  return oldest.since + (oldest.onset[0] && fresh ? `; ${number(fresh)} of them began in this run` : "");
}

export const isDated = (finding) => facetsOf(finding).some(([{ since }]) => since);

/** The finding's own example if it is shown, and otherwise one that is, with its words. */
function exampleOf(finding) {
  const own = finding.shown.find(([row, device]) => row.start + device.index === finding.example);
  const example = own ?? finding.shown.find((each) => noteOf(...each)) ?? finding.shown[0];
  return [example, noteOf(...example) ?? (own ? finding : {})];
}

export function findingCard(finding) {
  const { outcome, shown, index } = finding;
  const [example, { message, diagnosis }] = exampleOf(finding);
  const on = [...new Set(shown.map(([, device]) => device))].sort((a, b) => a.index - b.index);
  const [subject, operations] = subjectOf(shown);
  const facets = facetsOf(finding);
  const [lead, ...conditions] = conditionsOf(index, facets, operations, on);
  const [cause, since] = [causeOf(facets, shown.length), sinceOf(facets)];
  // A cause's evidence is on its example's page. Without a cause, the pattern of the errors is the best clue.
  const explained = cause || diagnosis;
  const joint = lead?.startsWith("fails") ? " " : ": ";
  return h(
    `article.finding.${outcome.mark.name}`,
    h("div", chip(outcome, shown.length), " ", severityTag(outcome)),
    h(
      "div.words",
      h("h3", h("a", { href: resultLink(...example) }, subject), lead && joint + lead),
      finding.baseline && h("span.tag", finding.baseline),
      conditions.map((condition) => h("p.condition", condition)),
      explained && h("p", h("strong", cause ? "Cause: " : "Diagnosis: "), explained),
      message && h("p.muted", shown.length > 1 && "Such as: ", message),
      since && h("p.since", since),
      bugReport(index, on),
    ),
    h(
      "div.where",
      on.slice(0, DEVICES_NAMED).map(deviceName),
      on.length > DEVICES_NAMED && h("span.muted", `and ${on.length - DEVICES_NAMED} more`),
      h("a", { href: filtered("results", { finding: String(index) }) }, counted(shown.length, "result")),
    ),
  );
}

function noFindings(query) {
  let [matches, others] = [0, 0];
  eachResult(query, (_row, _device, { mark }) => {
    matches += 1;
    if (mark.name !== "passed") others += 1;
  });
  if (others) return "Its findings were left out to fit this page. Results lists them.";
  if (matches) return "Nothing but passes here.";
  return FILTERS.some((key) => query.get(key)) ? "No result matches." : "This run has no results.";
}

export function findingsView(query) {
  const [shown, more] = paged(findingsOf(query), query, 100);
  if (!shown.length) return [heading("Findings"), nothing(noFindings(query))];
  const section = (title, aside, findings) =>
    findings.length > 0 && [heading(title, aside), h("div.card", findings.map(findingCard))];
  const severities = Object.entries(data.severities)
    .filter(([name]) => shown.some(({ outcome }) => outcome.severity === name))
    .map(([name, meaning]) => h("span.key", h("b", name), `: ${meaning}`));
  return [
    section(
      "Findings",
      severities,
      shown.filter((finding) => !finding.isReason),
    ),
    section(
      "Not run",
      "grouped by reason",
      shown.filter((finding) => finding.isReason),
    ),
    more,
  ];
}

export function topFindings(query, most) {
  const urgent = findingsOf(query, ({ mark }) => !["declined", "known"].includes(mark.name));
  const all = h("a", { href: filtered("findings") }, `All ${counted(urgent.length, "finding")}`);
  const cards = h("div.card", urgent.slice(0, most).map(findingCard));
  return (
    urgent.length > 0 && [
      heading(data.hasBaseline ? "What changed" : "What broke", urgent.length > most && all),
      cards,
    ]
  );
}
