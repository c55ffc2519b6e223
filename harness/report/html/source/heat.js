// Heat maps of one channel of an output: what was expected, what came out, and the difference.

import { brief, h, number, svg } from "./dom.js";

const CELL = 40;
const NUMBERED_COLUMNS = 10;

const parsed = (word) => Number(word.replace("inf", "Infinity"));

function indexOf(place, shape) {
  let rest = place;
  const index = shape.toReversed().map((extent) => {
    const at = rest % extent;
    rest = (rest - at) / extent;
    return at;
  });
  return index.reverse();
}

function endsOf(values) {
  const finite = values.filter(Number.isFinite);
  return finite.length ? [Math.min(...finite), Math.max(...finite)] : [];
}

function rangeText(ends, others) {
  const [least, most] = ends.map((end) => brief(end, 4));
  if (!ends.length) return "nothing finite";
  if (others) return `${least} to ${most}, and ${number(others)} NaN or infinite`;
  return ends[0] === ends[1] ? `all ${least}` : `${least} to ${most}`;
}

/** Each scale gives a value's colour, and its strength from 0 to 1. */
function sequential([least, most]) {
  return (value) => ["value", most > least ? 0.08 + (0.92 * (value - least)) / (most - least) : 0.3];
}

function diverging(ends) {
  const most = Math.max(...ends.map(Math.abs));
  return (value) => [value > 0 ? "above" : "below", value ? 0.15 + (0.85 * Math.abs(value)) / most : 0];
}

/** Where each row goes, and the indices round the cells. Rows of another batch start under a divider. */
function layoutOf({ shape, channelAxis, columns }, plane) {
  const size = columns <= NUMBERED_COLUMNS ? 12 : 26;
  const spatial = plane.starts.map((start) =>
    indexOf(start, shape).filter((_, axis) => axis !== channelAxis),
  );
  const hasBatches = shape.length > 3 && shape.slice(0, -3).some((extent) => extent > 1);
  const left = shape.length > 1 ? size * (0.6 + 0.65 * String(Math.max(...spatial.flat())).length) : 0;
  const width = left + columns * CELL;
  const label = (x, y, anchor, words) => svg("text.index", { x, y, "text-anchor": anchor }, words);
  const first = spatial[0].at(-1);
  const every = Math.ceil((String(first + columns).length * size * 0.8) / CELL);
  const indices = Array.from(
    { length: columns },
    (_, at) => at % every === 0 && label(left + (at + 0.5) * CELL, size, "middle", first + at),
  );
  let [bottom, batch] = [size * 1.4, null];
  const tops = spatial.map((index) => {
    const outer = index.slice(0, -2).join(", ");
    if (hasBatches && outer !== batch) {
      indices.push(
        batch !== null && svg("path.divider", { d: `M0 ${bottom + size * 0.4}H${width}` }),
        label(left + 2, bottom + size * 1.5, "start", shape.length > 4 ? `[${outer}, …]` : `batch ${outer}`),
      );
      [bottom, batch] = [bottom + size * 1.9, outer];
    }
    if (left) indices.push(label(left - size * 0.4, bottom + CELL / 2 + size * 0.35, "end", index.at(-2)));
    bottom += CELL;
    return bottom - CELL;
  });
  return { left, tops, width, height: bottom, indices: svg("g", { "font-size": size }, indices) };
}

function heatMap({ title, values, range, scale, marked }, { columns, tips, layout, isPart }) {
  const isNumbered = columns <= NUMBERED_COLUMNS;
  const { left, tops, width, height, indices } = layout;
  const cells = values.map((value, at) => {
    const [hue, strength] = Number.isFinite(value) ? scale(value) : ["invalid", 0.5];
    const style = `--hue:var(--${hue});--strength:${Math.round(strength * 62)}%`;
    return svg(
      "g",
      { transform: `translate(${left + (at % columns) * CELL} ${tops[Math.floor(at / columns)]})` },
      svg("title", tips[at]),
      svg("rect", { x: 1, y: 1, width: CELL - 2, height: CELL - 2, rx: 3, style }),
      marked?.[at] === "1" && svg("path.wrong", { d: isNumbered ? "M27 1h12v12z" : "M15 1h24v24z" }),
      isNumbered && svg("text.value", { x: CELL / 2, y: CELL / 2 + 4 }, brief(value)),
    );
  });
  const frame = { viewBox: `0 0 ${width} ${height}`, style: `max-width:${width * 1.2}px`, role: "img" };
  const notFinite = values.filter((value) => !Number.isFinite(value));
  const caption = h(
    "figcaption",
    h("strong", title),
    h("span.muted", ` ${rangeText(range[0].map(parsed), range[1])}`),
    isPart && h("small", `in this part: ${rangeText(endsOf(values), notFinite.length)}`),
  );
  const name = { "aria-label": `${title}, as a heat map` };
  return h("figure", caption, svg("svg.heat", frame, name, indices.cloneNode(true), cells));
}

export function heatMaps(output, plane) {
  const [wanted, got] = [plane.expected.split(" "), plane.actual.split(" ")];
  const [expected, actual] = [wanted.map(parsed), got.map(parsed)];
  const difference = actual.map((value, at) => (Object.is(value, expected[at]) ? 0 : value - expected[at]));
  const { columns, ranges } = output;
  const tips = got.map((word, at) => {
    const place = plane.starts[Math.floor(at / columns)] + (at % columns) * output.stride;
    return `[${indexOf(place, output.shape).join(", ")}]: got ${word}, expected ${wanted[at]}`;
  });
  const [scale, { marked }] = [sequential(endsOf([...expected, ...actual])), plane];
  const maps = [
    { title: "Expected", values: expected, range: ranges[0], scale },
    { title: "Actual", values: actual, range: ranges[1], scale, marked },
    {
      title: "Difference",
      values: difference,
      range: ranges[2],
      scale: diverging(endsOf(difference)),
      marked,
    },
  ];
  const shared = { columns, tips, layout: layoutOf(output, plane), isPart: got.length < output.size };
  return [
    h(
      "div.maps",
      maps.map((map) => heatMap(map, shared)),
    ),
    h(
      "small",
      "Expected and Actual share one scale of colour.",
      output.wrong > 0 && " A folded corner marks an element beyond tolerance.",
      output.isCropped && " This is the part round the worst element.",
    ),
  ];
}
