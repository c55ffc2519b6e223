// An output: heat maps of one channel, the histogram of errors, and the worst elements.

import { counted, h, heading, number, svg, table, terms } from "./dom.js";
import { here } from "./route.js";

const CELL = 40;
const NUMBERED_COLUMNS = 10;

const parsed = (word) => Number(word.replace("inf", "Infinity"));

function brief(value, digits = 3) {
  if (!Number.isFinite(value)) return String(value).replace("Infinity", "∞");
  if (Number.isInteger(value) && Math.abs(value) < 1e5) return String(value);
  const words = String(Number(value.toPrecision(digits)));
  return words.length > digits + 3 ? value.toExponential(digits - 3) : words;
}

function indexOf(place, shape) {
  let rest = place;
  const index = shape.toReversed().map((extent) => {
    const at = rest % extent;
    rest = (rest - at) / extent;
    return at;
  });
  return `[${index.reverse().join(", ")}]`;
}

/** Each scale gives a value's colour, and its strength from 0 to 1. */
function sequential(values) {
  const finite = values.filter(Number.isFinite);
  const [least, most] = [Math.min(...finite), Math.max(...finite)];
  const range = finite.length ? `${brief(least)} to ${brief(most)}` : "";
  return {
    range,
    of: (value) => ["value", most > least ? 0.08 + (0.92 * (value - least)) / (most - least) : 0.3],
  };
}

function diverging(values) {
  const most = Math.max(0, ...values.filter(Number.isFinite).map(Math.abs));
  const strength = (value) => (value ? 0.15 + (0.85 * Math.abs(value)) / most : 0);
  return {
    range: most ? `up to ±${brief(most)}` : "",
    of: (value) => [value > 0 ? "above" : "below", strength(value)],
  };
}

function heatMap(title, values, scale, { columns, tips, marked }) {
  const isNumbered = columns <= NUMBERED_COLUMNS;
  const cells = values.map((value, at) => {
    const [hue, strength] = Number.isFinite(value) ? scale.of(value) : ["invalid", 0.5];
    const style = `--hue:var(--${hue});--strength:${Math.round(strength * 62)}%`;
    return svg(
      "g",
      { transform: `translate(${(at % columns) * CELL} ${Math.floor(at / columns) * CELL})` },
      svg("title", tips[at]),
      svg("rect", { x: 1, y: 1, width: CELL - 2, height: CELL - 2, rx: 3, style }),
      marked?.[at] === "1" && svg("path.wrong", { d: isNumbered ? "M27 1h12v12z" : "M15 1h24v24z" }),
      isNumbered && svg("text", { x: CELL / 2, y: CELL / 2 + 4 }, brief(value)),
    );
  });
  const [width, height] = [columns * CELL, (values.length / columns) * CELL];
  const frame = { viewBox: `0 0 ${width} ${height}`, style: `max-width:${width * 1.2}px`, role: "img" };
  const caption = h("figcaption", h("strong", title), h("span.muted", ` ${scale.range}`));
  return h("figure", caption, svg("svg.heat", frame, { "aria-label": `${title}, as a heat map` }, cells));
}

function heatMaps(output, plane) {
  const [wanted, got] = [plane.expected.split(" "), plane.actual.split(" ")];
  const [expected, actual] = [wanted.map(parsed), got.map(parsed)];
  const difference = actual.map((value, at) => (Object.is(value, expected[at]) ? 0 : value - expected[at]));
  const { columns } = output;
  const tips = got.map((word, at) => {
    const place = plane.starts[Math.floor(at / columns)] + (at % columns) * output.stride;
    return `${indexOf(place, output.shape)}: got ${word}, expected ${wanted[at]}`;
  });
  const scale = sequential([...expected, ...actual]);
  return h(
    "div.maps",
    heatMap("Expected", expected, scale, { columns, tips }),
    heatMap("Actual", actual, scale, { columns, tips, marked: plane.marked }),
    heatMap("Difference", difference, diverging(difference), { columns, tips, marked: plane.marked }),
  );
}

function channelLinks(output, current, key) {
  const links = output.channels.map(({ channel, wrong }) => {
    const state = {
      id: `${key}-${channel}`,
      "aria-current": channel === current.channel ? "true" : undefined,
    };
    const words = wrong ? h("span.failed", ` ✗ ${number(wrong)}`) : h("span.passed", " ✓");
    return h("a.pill", { href: here({ [key]: String(channel) }) }, state, String(channel), words);
  });
  const part =
    links.length < output.channelCount && `the worst ${links.length} of ${number(output.channelCount)}`;
  return h("div.chips", h("span.muted", "Channel"), links, h("span.muted", part));
}

function histogram(output) {
  const most = Math.max(...output.histogram.map(([, within, beyond]) => within + beyond));
  const piece = (kind, count) => count > 0 && h(`i.${kind}`, { style: `height:${(count / most) * 110}px` });
  const bars = output.histogram.map(([label, within, beyond]) =>
    h(
      "div.column",
      { title: `${label}: ${number(within)} within tolerance, ${number(beyond)} beyond` },
      h("small", within + beyond > 0 && number(within + beyond)),
      piece("failed", beyond),
      piece("passed", within),
      h("span.tick", label),
    ),
  );
  const key = (kind, words) => h("span.key", h(`i.${kind}`), words);
  return h(
    "figure.histogram",
    h(
      "figcaption",
      h("strong", `Errors in ${output.unit}`),
      key("passed", "within tolerance"),
      key("failed", "beyond"),
    ),
    h("div.columns", bars),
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
  return lines.length > 0 && h("figure.scroll", h("figcaption", h("strong", "Worst elements")), list);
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
  const share = `${number(output.wrong)} of ${counted(output.size, "element")} wrong`;
  return [
    heading(title, `${output.type} · ${share} · tolerance ${output.tolerance}`),
    h(
      "div.card.padded",
      output.channelCount > 1 && channelLinks(output, plane, key),
      heatMaps(output, plane),
      h(
        "small",
        "A folded corner marks an element beyond tolerance.",
        output.isCropped && " This is the part round the worst element.",
      ),
      h("div.errors", histogram(output), worstElements(output)),
    ),
  ];
}
