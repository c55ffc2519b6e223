// Pass rates by night, and when each failure began.

import { counted, h, heading, nothing, number, scrollable, svg, table } from "./dom.js";
import { findingCard, findingsOf, isDated } from "./findings.js";
import { data, devices } from "./model.js";
import { deviceName, paged } from "./parts.js";

const PLOT = { left: 46, right: 346, top: 16, bottom: 96 };

function chart(points) {
  const [least, most] = ["min", "max"].map((end) =>
    points.find((p) => p.rate === Math[end](...points.map((q) => q.rate))),
  );
  const x = (point) => PLOT.left + ((PLOT.right - PLOT.left) * point.night) / (data.nights.length - 1);
  const height = (point) =>
    most.rate > least.rate ? (point.rate - least.rate) / (most.rate - least.rate) : 0.5;
  const y = (point) => PLOT.bottom - (PLOT.bottom - PLOT.top) * height(point);
  const rebuilt = points.filter((point, at) => at > 0 && point.build !== points[at - 1].build);
  const level = (point) => [
    svg("path.rule", { d: `M${PLOT.left} ${y(point)}H${PLOT.right}` }),
    svg("text", { x: PLOT.left - 8, y: y(point) + 4, "text-anchor": "end" }, point.passed),
  ];
  const tip = (point) => svg("title", `${point.name}, ${point.label}: ${point.passed}, ${point.build}`);
  return svg(
    "svg.chart",
    {
      viewBox: "0 0 356 122",
      role: "img",
      "aria-label": `Pass rate: ${points.map((p) => p.passed).join(", ")}`,
    },
    [...new Set([least, most])].map(level),
    rebuilt.map((point) => svg("path.rebuilt", { d: `M${x(point)} 6V${PLOT.bottom + 6}` })),
    svg("polyline", { points: points.map((point) => `${x(point)},${y(point)}`).join(" ") }),
    points.map((point) => svg("circle", { cx: x(point), cy: y(point), r: 3.5 }, tip(point))),
    svg("text", { x: PLOT.left, y: 118 }, data.nights[0].label),
    svg("text", { x: PLOT.right, y: 118, "text-anchor": "end" }, data.nights.at(-1).label),
  );
}

function trendCard(device) {
  const points = data.nights
    .map(
      ({ name, label, devices: figures }, night) =>
        figures[device.index] && { ...figures[device.index], name, label, night },
    )
    .filter(Boolean);
  if (!points.length) return null;
  const lines = points.toReversed().map((point) => {
    const figures = [point.passed, point.coverage, point.correctness, number(point.failures)];
    return h(
      "tr",
      h("td", point.name, h("small", point.label), h("small", point.build)),
      figures.map((words) => h("td", words)),
    );
  });
  const list = table("numbers", ["Run", "Passed", "Coverage", "Correct", "Failures"], lines);
  return h(
    "section.card.padded",
    h("h3", deviceName(device)),
    chart(points),
    h(
      "details",
      h("summary", counted(points.length, "run")),
      h("div.scroll", scrollable(`Runs of ${device.name}`), list),
    ),
  );
}

export function trendsView(query) {
  if (data.nights.length < 2) {
    return [
      heading("Trends"),
      nothing(["Trends need earlier runs: ", h("code", "harness report DIR --history DIR")]),
    ];
  }
  const [dated, more] = paged(findingsOf(query).filter(isDated), query, 100);
  return [
    heading("Pass rate by run", "a dashed line is a new build"),
    h("div.trends", devices.map(trendCard)),
    dated.length > 0 && [heading("Since when"), h("div.card", dated.map(findingCard)), more],
  ];
}
