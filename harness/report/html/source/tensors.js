// An output: heat maps of one channel, the histogram of errors, and the worst elements.

import { averageFigures } from "./averages.js";
import { counted, h, heading, number, scrollable, table, terms } from "./dom.js";
import { heatMaps } from "./heat.js";
import { here } from "./route.js";

function channelLinks(output, current, key) {
  const links = output.channels.map(({ channel, wrong }) => {
    const state = {
      id: `${key}-${channel}`,
      "aria-current": channel === current.channel ? "true" : undefined,
    };
    // Where the output fails as a whole, no channel has passed.
    const words = wrong ? h("span.failed", ` ✗ ${number(wrong)}`) : !output.average && h("span.passed", " ✓");
    return h("a.pill", { href: here({ [key]: String(channel) }) }, state, String(channel), words);
  });
  const part =
    links.length < output.channelCount &&
    `${output.wrong ? "the worst " : ""}${links.length} of ${number(output.channelCount)}`;
  return h("div.chips", h("span.muted", "Channel"), links, h("span.muted", part));
}

function histogram(output) {
  const harmless = output.average ? "declined" : "passed";
  const most = Math.max(...output.histogram.map(([, within, beyond]) => within + beyond));
  const piece = (kind, count) => count > 0 && h(`i.${kind}`, { style: `height:${(count / most) * 110}px` });
  const bars = output.histogram.map(([label, within, beyond]) =>
    h(
      "div.column",
      { title: `${label}: ${number(within)} within tolerance, ${number(beyond)} beyond` },
      h("small", within + beyond > 0 && number(within + beyond)),
      piece("failed", beyond),
      piece(harmless, within),
      h("span.tick", label),
    ),
  );
  const key = (kind, words) => h("span.key", h(`i.${kind}`), words);
  return h(
    "figure.histogram",
    h(
      "figcaption",
      h("strong", `Errors in ${output.unit}`),
      key(harmless, "within tolerance"),
      output.wrong > 0 && key("failed", "beyond"),
    ),
    h("div.columns", scrollable("Histogram of errors"), bars),
    h("small", "A bar holds the errors from its label out to the next one."),
  );
}

function worstElements(output) {
  const lines = output.worst.map(([index, ...figures]) =>
    h(
      "tr",
      [`[${index.join(", ")}]`, ...figures].map((words) => h("td", words)),
    ),
  );
  const list = table("numbers", ["Index", "Expected", "Actual", `Error in ${output.unit}`], lines);
  return (
    lines.length > 0 &&
    h(
      "figure",
      h("figcaption", h("strong", "Worst elements")),
      h("div.scroll", scrollable("Worst elements"), list),
    )
  );
}

export function outputSection(output, position, query) {
  const title = `Output "${output.name}"`;
  if (output.sides) {
    const sides = output.sides.map(([side, type, values]) => [side, [h("code", type), h("small", values)]]);
    return [heading(title, "it cannot be compared element by element"), h("div.card.padded", terms(sides))];
  }
  const key = `channel${position}`;
  const numbered = (wanted) => output.channels.find(({ channel }) => String(channel) === String(wanted));
  const plane = numbered(query.get(key)) ?? numbered(output.worstChannel);
  const share = output.average
    ? `it fails on average, though each of its ${counted(output.size, "element")} is within the tolerance`
    : `${number(output.wrong)} of ${counted(output.size, "element")} beyond the tolerance`;
  return [
    heading(title, `${output.type} · ${share} (${output.tolerance})`),
    h(
      "div.card.padded",
      output.average && averageFigures(output.average),
      output.channelCount > 1 && channelLinks(output, plane, key),
      heatMaps(output, plane),
      h("div.errors", histogram(output), worstElements(output)),
    ),
  ];
}
