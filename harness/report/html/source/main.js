// Draws the view that the address names.

import { counted, h, nothing, number } from "./dom.js";
import { filterBar, showFilters } from "./filters.js";
import { findingsView, topFindings } from "./findings.js";
import { matrixView } from "./matrix.js";
import { data, devices, rows } from "./model.js";
import { resultView } from "./result.js";
import { resultsView } from "./results.js";
import { filtered, link, route } from "./route.js";
import { timesView } from "./times.js";
import { trendsView } from "./trends.js";

const everything = (query) => new URLSearchParams(query.getAll("open").map((id) => ["open", id]));

function overview(query) {
  if (!rows.length) return nothing("This run has no results.");
  return [topFindings(everything(query), 4), matrixView(everything(query))];
}

const VIEWS = new Map([
  ["", { tab: "Overview", draw: overview }],
  ["matrix", { tab: "Matrix", draw: matrixView, hasFilters: true }],
  ["findings", { tab: "Findings", draw: findingsView, hasFilters: true }],
  ["results", { tab: "Results", draw: resultsView, hasFilters: true }],
  ["trends", { tab: "Trends", draw: trendsView }],
  ["times", { tab: "Times", draw: timesView }],
  ["result", { draw: resultView }],
]);

const viewArea = document.getElementById("view");
let drawn = null;

function showTabs(current) {
  const tabs = [...VIEWS]
    .filter(([, { tab }]) => tab)
    .map(([view, { tab, hasFilters }]) => {
      const href = hasFilters ? filtered(view) : link({ view });
      return h("a", { href, id: `tab-${view}`, "aria-current": view === current ? "page" : undefined }, tab);
    });
  document.getElementById("tabs").replaceChildren(...tabs);
}

function draw() {
  const query = route();
  const name = VIEWS.has(query.get("view")) ? query.get("view") : "";
  const view = VIEWS.get(name);
  const focused = document.activeElement.id;
  const sideways = viewArea.querySelector(".scroll")?.scrollLeft;
  document.body.dataset.view = name || "overview";
  filterBar.hidden = !view.hasFilters;
  showTabs(name);
  showFilters();
  viewArea.replaceChildren(h("div", view.draw(query)));
  // Within a view the keyboard keeps its place, and on another it starts from the top.
  const place = [name, ...["case", "on", "in"].map((key) => query.get(key))].join();
  const hasMoved = drawn !== null && drawn !== place;
  const target = document.getElementById(focused) ?? (hasMoved ? viewArea.querySelector("h2") : null);
  target?.focus({ preventScroll: true });
  if (hasMoved) scrollTo(0, history.state?.scroll ?? 0);
  else if (sideways) viewArea.querySelector(".scroll")?.scrollTo(sideways, 0);
  drawn = place;
}

function linkFirstScreen() {
  const point = (area, device) => {
    for (const chip of area.querySelectorAll("[data-status]")) {
      chip.href = link({ view: "results", status: chip.dataset.status, device });
    }
  };
  point(document.querySelector(".verdict"), "");
  document.querySelectorAll(".devices tbody tr").forEach((line, index) => {
    point(line, devices[index].name);
    line.querySelector(".name").href = link({ view: "matrix", device: devices[index].name });
  });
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

function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme
    ? dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
}

const themeName = { "aria-label": "Switch between light and dark", title: "Light or dark" };
document.querySelector(".bar").append(h("button", { type: "button", onclick: switchTheme }, themeName, "◐"));
document.getElementById("overview").append(omissions());
viewArea.before(filterBar);
linkFirstScreen();
addEventListener(
  "click",
  ({ target }) => target.closest("a") && history.replaceState({ scroll: scrollY }, ""),
);
addEventListener("hashchange", draw);
draw();
