// Why an output fails though no element is beyond tolerance: its mean error, against the bound on that.

import { brief, h, number, svg } from "./dom.js";

const BIAS_PLOT = { left: 44, right: 396, middle: 70, reach: 56 };

const signed = (value) => `${value > 0 ? "+" : ""}${value.toFixed(value ? 2 : 0)}`;

/** A bar from 0 to `mean`, over the band that is allowed. */
function gauge(name, mean, bound, [below, above]) {
  const reach = 1.25 * Math.max(Math.abs(mean), bound * 1.6);
  const least = below ? -reach : 0;
  const span = (...ends) => {
    const [from, to] = [Math.min(...ends), Math.max(...ends)].map((end) => (end - least) / (reach - least));
    return { style: `left:${100 * from}%;right:${100 - 100 * to}%` };
  };
  const [kind, sign] = Math.abs(mean) > bound ? ["failed", "✗"] : ["passed", "✓"];
  const [value, allowed] = below ? [signed(mean), `±${bound.toFixed(2)}`] : [brief(mean), brief(bound)];
  return h(
    `div.gauge.${kind}`,
    h("p", `${name} `, h("b", `${sign} ${value}`), h("span.muted", ` of ${allowed} allowed`)),
    h("div.track", h("i.band", span(below ? -bound : 0, bound)), h("i.mean", span(0, mean))),
    h("small", h("span", below || "0"), h("span", above)),
  );
}

function biasByValue({ bins, bound, zeroPoint }) {
  const { left, right, middle, reach } = BIAS_PLOT;
  const most = Math.max(bound * 1.25, ...bins.map(([, , , mean]) => Math.abs(mean)));
  const [first, last] = [bins[0][0], bins.at(-1)[1]];
  const x = (value) => left + ((right - left) * (value - first)) / (last + 1 - first);
  const y = (mean) => middle - (reach * mean) / most;
  const box = (from, to, ...means) => ({
    x: x(from),
    width: x(to) - x(from),
    y: y(Math.max(...means)),
    height: y(Math.min(...means)) - y(Math.max(...means)),
  });
  const bars = bins.map(([from, to, count, mean]) =>
    svg(
      "rect.mean",
      box(from, to + 1, 0, mean),
      svg("title", `${from} to ${to}: ${signed(mean)} over ${number(count)} elements`),
    ),
  );
  const text = (at, words) => svg("text", at, words);
  const name = `Mean error by expected value: ${bins.map(([, , , mean]) => signed(mean)).join(", ")}`;
  return h(
    "figure",
    h("figcaption", h("strong", "Mean error by expected value")),
    svg(
      "svg.chart",
      { viewBox: "0 0 400 146", role: "img", "aria-label": name },
      svg("rect.band", box(first, last + 1, -bound, bound)),
      bars,
      svg("path.axis", { d: `M${left} ${middle}H${right}` }),
      zeroPoint > first && zeroPoint < last && svg("path.rebuilt", { d: `M${x(zeroPoint + 0.5)} 8V132` }),
      [-bound, 0, bound]
        .filter((mean) => !mean || Math.abs(y(mean) - middle) > 10)
        .map((mean) => text({ x: left - 6, y: y(mean) + 4, "text-anchor": "end" }, signed(mean))),
      text({ x: left, y: 142 }, first),
      text({ x: right, y: 142, "text-anchor": "end" }, last),
    ),
    h(
      "small",
      "The band is what the whole mean may be.",
      zeroPoint > first && zeroPoint < last && " The dashed line is the zero point.",
    ),
  );
}

export function averageFigures(average) {
  const { kind, bound } = average;
  if (kind === "drift") {
    const title = h("figcaption", h("strong", "The average element is further off than rounding explains"));
    const bar = gauge("Mean excess over one operation's tolerance", average.mean, bound, ["", ""]);
    return h("div.average", h("figure", title, bar));
  }
  const gauges = h(
    "figure",
    h(
      "figcaption",
      h("strong", "Bias"),
      h("span.muted", ` in steps, over ${number(average.count)} unsaturated elements`),
    ),
    gauge("Mean error", average.upward, bound, ["low", "high"]),
    gauge("Mean outward error", average.outward, bound, ["toward the zero point", "away from it"]),
  );
  return h("div.average", gauges, biasByValue(average));
}
