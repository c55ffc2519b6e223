// One result's page.

import { command, h, heading, nothing, terms } from "./dom.js";
import { graphSection } from "./graph.js";
import { data, devices, noteOf, outcomeOf, resultLink, rows } from "./model.js";
import { caseName, chip, deviceName, isDense, labels, statusText } from "./parts.js";
import { link } from "./route.js";
import { outputSection } from "./tensors.js";

// The run folder's own names. Whatever else a result gives is shown, and is not a link.
const FAILURE_FOLDER = /^failures(\/[\w-]+)+$/;

function crumbs({ operation, type, variation }) {
  const open = [operation, `${operation}/${type}`, `${operation}/${type}/${variation}`];
  const steps = [operation, type, variation].map((words, depth) =>
    h("a", { href: link({ view: "matrix", operation, open: open.slice(0, depth + 1) }) }, words),
  );
  return h(
    "nav.crumbs",
    { "aria-label": "Place" },
    h("a", { href: link({ view: "matrix" }) }, "Matrix"),
    steps,
  );
}

function elsewhere(row, current) {
  const others = devices.filter((device) => device !== current && outcomeOf(row, device));
  const links = others.map((device) => {
    const { mark, status } = outcomeOf(row, device);
    const words = `${mark.sign} ${device.name}: ${statusText({ mark, status })}`;
    return h(`a.chip.${mark.name}`, { href: resultLink(row, device) }, words, labels(device));
  });
  if (!isDense(others)) return links.length > 0 && h("div.chips", links);
  const statuses = Map.groupBy(others, (device) => statusText(outcomeOf(row, device)));
  const counts = [...statuses].map(([status, alike]) => `${alike.length} ${status}`);
  return h("details", h("summary", counts.join(" · ")), h("div.chips", links));
}

function resultFacts(row, device, outcome, note) {
  const finding = data.findings[outcome.finding];
  const alike = link({ view: "results", finding: String(outcome.finding) });
  return terms([
    ["Device", [deviceName(device), h("span.muted", ` ${device.build}`)]],
    ["Spec", row.spec],
    ["Message", note?.message],
    ["Caveat", outcome.caveat],
    [
      "Severity",
      outcome.severity && [outcome.severity, h("span.muted", `: ${data.severities[outcome.severity]}`)],
    ],
    ["Precision", note?.precision],
    ["Condition", note?.condition && h("strong", note.condition)],
    ["Diagnosis", note?.diagnosis && h("strong", note.diagnosis)],
    ["Baseline", finding?.baseline],
    ["History", note?.since],
    ["Overrides", device.overrides.join("\n")],
    ["Same cause", finding && h("a", { href: alike }, finding.subject)],
    ["Elsewhere", elsewhere(row, device)],
  ]);
}

const fileLink = (folder, name) =>
  FAILURE_FOLDER.test(folder) ? h("a", { href: `${folder}/${name}` }, name || folder) : name || folder;

function artifactSections(artifact, note, query) {
  const files = artifact.files.map((name) => fileLink(note?.folder ?? "", name));
  return [
    artifact.gaps.map((gap) => h("p.notice.flaky", gap)),
    artifact.outputs.map((output, position) => outputSection(output, position, query)),
    artifact.graph && graphSection(artifact.graph),
    artifact.log && [heading("The device's log"), h("pre.card.padded", artifact.log)],
    files.length > 0 && [heading("Files"), h("p.links", files)],
  ];
}

function leftOut(outcome, note) {
  const notice = (...words) => h("p.notice.flaky", words);
  if (note?.folder) {
    return notice(
      "Its graph, tensors and log were left out to fit this page. They are in ",
      fileLink(note.folder, ""),
      ". The command above makes a page that has them.",
    );
  }
  const file = h("a", { href: "results.jsonl" }, "results.jsonl");
  return (
    !note &&
    outcome.mark.name !== "passed" &&
    notice("Its message was left out to fit this page. It is in ", file, ".")
  );
}

export function resultView(query) {
  const device = devices.find(({ name }) => name === query.get("on"));
  const [spec, name, mode] = ["spec", "case", "in"].map((key) => query.get(key));
  const row =
    device && rows.find((r) => r.name === name && r.spec === spec && r.mode === mode && outcomeOf(r, device));
  if (!row) return [heading("Result"), nothing("This run has no such result.")];
  const [outcome, note] = [outcomeOf(row, device), noteOf(row, device)];
  const artifact = data.artifacts[row.start + device.index];
  return [
    crumbs(row),
    h("div.heading.title", chip(outcome), h("h2", { tabindex: -1 }, caseName(row))),
    h("div.card.padded", resultFacts(row, device, outcome, note), note?.repeat && command(note.repeat)),
    artifact ? artifactSections(artifact, note, query) : leftOut(outcome, note),
  ];
}
