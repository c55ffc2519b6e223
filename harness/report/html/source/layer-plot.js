// The error by layer, as plots that share their axes. Each bar leads to its layer's result.

import { h } from "./dom.js";

const MOST_DECADES = 8;
const TICKS_SHOWN = 12;

/** The noise's amplitude as a share of the signal's. */
export const noiseOf = ([, decibels]) => (decibels === null ? 0 : 10 ** (-decibels / 20));

const percents = new Intl.NumberFormat("en", { style: "percent", maximumSignificantDigits: 2 });

export const noiseText = (noise) => (noise > 100 ? "over 10,000%" : percents.format(noise));

/** The powers of ten at the bottom and the top, for these layers' figures. */
export function decadesOf(layers) {
  const powers = layers
    .flatMap(({ figures }) => figures.filter(Boolean).map(noiseOf))
    .filter(Boolean)
    .map(Math.log10)
    .sort((a, b) => a - b);
  const top = Math.min(Math.ceil(powers.at(-1) ?? -1), 1);
  // A few layers that are all but exact must not flatten the others.
  const low = Math.floor((powers[Math.floor(powers.length / 10)] ?? top) - 0.5);
  return [Math.max(Math.min(low, top - 2), top - MOST_DECADES), top];
}

export function layerPlot(layers, series, [bottom, top], ink) {
  const height = (power) => `${100 * Math.min(Math.max((power - bottom) / (top - bottom), 0), 1)}%`;
  const lines = [];
  for (let power = top; power >= bottom; power -= top - bottom > 4 ? 2 : 1) {
    lines.push(h("div.line", { style: `bottom:${height(power)}` }, h("span", noiseText(10 ** power))));
  }
  const step = Math.ceil(layers.length / TICKS_SHOWN);
  const bars = layers.map((layer, at) => {
    const figures = layer.figures[series];
    const title = `layer ${layer.position} (${layer.operator}): ${figures ? noiseText(noiseOf(figures)) : "not measured"}`;
    const isWrong = series === 0 && layer.isFailure;
    const bar = figures
      ? h(isWrong ? "i.failed" : `i.${ink}`, { style: `height:${height(Math.log10(noiseOf(figures)))}` })
      : h("i.declined.hatched", { style: "height:8px" });
    // The table below gives the keyboard each of these links once.
    const link = h("a", { href: layer.href, title, "aria-label": title, tabindex: -1 }, bar);
    return h("li", link, at % step === 0 && h("span", layer.position));
  });
  return h("div.plot", lines, h("ol", bars));
}
