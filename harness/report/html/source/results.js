// The results that the filters let through, the most urgent first.

import { withArrows } from "./arrows.js";
import { counted, h, heading, nothing, table } from "./dom.js";
import { chainOf, eachResult, marks, noteOf, resultLink } from "./model.js";
import { breakable, caseName, chip, deviceName, paged, severityTag } from "./parts.js";

function resultLine([row, device, outcome]) {
  const note = noteOf(row, device);
  const words = note?.diagnosis || note?.message || outcome.caveat;
  return h(
    "tr",
    h("td", chip(outcome), " ", severityTag(outcome)),
    h("td", h("a", { href: resultLink(row, device) }, caseName(row)), words && h("small", words)),
    h("td", breakable(chainOf(row)), h("small", row.type)),
    h("td", deviceName(device)),
  );
}

export function resultsView(query) {
  const byMark = marks.map(() => []);
  eachResult(query, (row, device, outcome) => byMark[outcome.mark.index].push([row, device, outcome]));
  const isImprecise = ([, , outcome]) => outcome.severity === "imprecise";
  const found = byMark.flatMap((alike) => [
    ...alike.filter((each) => !isImprecise(each)),
    ...alike.filter(isImprecise),
  ]);
  if (!found.length) return [heading("Results"), nothing("No result matches.")];
  const [shown, more] = paged(found, query, 200);
  const lines = table("results", ["Status", "Case", "Operation", "Device"], shown.map(resultLine));
  return [heading("Results", counted(found.length, "result")), h("div.card", withArrows(lines)), more];
}
