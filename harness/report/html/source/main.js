// Draws the view that the address names.

import { counted, h, nothing, number } from "./dom.js";
import { filterBar, filtersInForce, showFilters } from "./filters.js";
import { findingsView, topFindings } from "./findings.js";
import { matrixView } from "./matrix.js";
import { data, rows } from "./model.js";
import { hasModels, modelsView } from "./models.js";
import { keepingPlace } from "./place.js";
import { resultView } from "./result.js";
import { resultsView } from "./results.js";
import { filtered, link, route } from "./route.js";
import { supportView } from "./support.js";
import { timesView } from "./times.js";
import { trendsView } from "./trends.js";

const everything = (query) => new URLSearchParams(query.getAll("open").map((id) => ["open", id]));

const deviceTotals = document.getElementById("devices");

function overview(query) {
  if (!rows.length) return [deviceTotals, nothing("This run has no results.")];
  return [topFindings(everything(query), 4), deviceTotals, matrixView(everything(query))];
}

const VIEWS = new Map([
  ["", { tab: "Overview", draw: overview }],
  ["matrix", { tab: "Matrix", draw: matrixView, hasFilters: true }],
  ["findings", { tab: "Findings", draw: findingsView, hasFilters: true }],
  ["results", { tab: "Results", draw: resultsView, hasFilters: true }],
  ["support", { tab: "Support", draw: supportView }],
  ["models", { tab: hasModels && "Models", draw: modelsView }],
  ["trends", { tab: "Trends", draw: trendsView }],
  ["times", { tab: "Times", draw: timesView }],
  ["result", { draw: resultView }],
]);

const viewArea = document.getElementById("view");

function showTabs(current) {
  const filters = filtersInForce(VIEWS.get(current).hasFilters);
  const tabs = [...VIEWS]
    .filter(([, { tab }]) => tab)
    .map(([view, { tab, hasFilters }]) => {
      const href = hasFilters ? filtered(view, {}, filters) : link({ view });
      return h("a", { href, id: `tab-${view}`, "aria-current": view === current ? "page" : undefined }, tab);
    });
  document.getElementById("tabs").replaceChildren(...tabs);
}

function draw() {
  const query = route();
  const name = VIEWS.has(query.get("view")) ? query.get("view") : "";
  const view = VIEWS.get(name);
  keepingPlace([name, ...["case", "on", "in"].map((key) => query.get(key))].join(), () => {
    document.body.dataset.view = name || "overview";
    filterBar.hidden = !view.hasFilters;
    showTabs(name);
    showFilters();
    viewArea.replaceChildren(h("div", view.draw(query)));
  });
}

/** Where scripts are blocked, these lead nowhere and so are not links. */
function linkFirstScreen() {
  for (const anchor of document.querySelectorAll("a[data-to]")) anchor.href = `#${anchor.dataset.to}`;
}

function omissions() {
  const artifacts = data.kept - Object.keys(data.artifacts).length;
  const parts = [
    artifacts > 0 &&
      `the graphs, tensors and logs of ${counted(artifacts, "failure")}, which are in failures/`,
    data.notesLeftOut > 0 &&
      `the messages of ${counted(data.notesLeftOut, "result")}, which are in results.jsonl`,
    data.findingsLeftOut > 0 &&
      `the last ${number(data.findingsLeftOut)} findings, whose results are still listed`,
  ].filter(Boolean);
  return parts.length ? h("p.muted.omissions", `Left out to fit this page: ${parts.join("; ")}.`) : "";
}

const themeName = { "aria-label": "Switch between light and dark", title: "Light or dark" };
document.querySelector(".bar").append(h("button", { type: "button", id: "theme" }, themeName, "◐"));
document.querySelector("footer").prepend(omissions());
viewArea.before(filterBar);
linkFirstScreen();
addEventListener("hashchange", draw);
draw();
