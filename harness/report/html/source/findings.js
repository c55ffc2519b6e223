// Results that share a cause, as one card.

import { counted, h, heading, nothing } from "./dom.js";
import { data, eachResult, noteOf, resultLink } from "./model.js";
import { chip, deviceName, paged, severityTag } from "./parts.js";
import { filtered } from "./route.js";

const DEVICES_NAMED = 4;

/** The findings that the filters let through, each with what is left of it. */
export function findingsOf(query) {
  const found = [];
  eachResult(query, (row, device, outcome) => {
    const index = outcome.finding;
    if (index < 0) return;
    found[index] ??= {
      ...data.findings[index],
      index,
      outcome,
      count: 0,
      on: new Set(),
      first: [row, device],
    };
    const finding = found[index];
    finding.count += 1;
    finding.on.add(device);
    if (row.start + device.index === finding.example) finding.first = [row, device];
  });
  return found.filter(Boolean);
}

export function findingCard(finding) {
  const [row, device] = finding.first;
  const { message, diagnosis } = noteOf(row, device) ?? finding;
  const on = [...finding.on].sort((a, b) => a.index - b.index);
  const all = filtered("results", { finding: String(finding.index) });
  return h(
    `article.finding.${finding.outcome.mark.name}`,
    h("div", chip(finding.outcome, finding.count)),
    h(
      "div.words",
      h("h3", h("a", { href: resultLink(row, device) }, finding.subject)),
      severityTag(finding.outcome),
      finding.baseline && h("span.tag", finding.baseline),
      finding.conditions.map((condition) => h("p", h("strong", "Condition: "), condition)),
      diagnosis && h("p", h("strong", "Diagnosis: "), diagnosis),
      message && h("p.muted", finding.count > 1 && "Such as: ", message),
      finding.since && h("p.since", finding.since),
    ),
    h(
      "div.where",
      on.slice(0, DEVICES_NAMED).map(deviceName),
      on.length > DEVICES_NAMED && h("span.muted", `and ${on.length - DEVICES_NAMED} more`),
      h("a", { href: all }, counted(finding.count, "result")),
    ),
  );
}

export function findingsView(query) {
  const [shown, more] = paged(findingsOf(query), query, 100);
  const section = (title, aside, findings) =>
    findings.length > 0 && [heading(title, aside), h("div.card", findings.map(findingCard))];
  if (!shown.length) return [heading("Findings"), nothing("Nothing but passes here.")];
  return [
    section(
      "Findings",
      "grouped by condition, by diagnosis, or by operation, type and message",
      shown.filter((f) => !f.isReason),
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
  const urgent = findingsOf(query).filter(
    ({ outcome }) => !["declined", "known"].includes(outcome.mark.name),
  );
  const all = h("a", { href: filtered("findings") }, `All ${counted(urgent.length, "finding")}`);
  const cards = h("div.card", urgent.slice(0, most).map(findingCard));
  return (
    urgent.length > 0 && [
      heading(data.hasBaseline ? "What changed" : "What broke", urgent.length > most && all),
      cards,
    ]
  );
}
