// A model's error by layer: the device's and quantisation's, as plots and as a table.

import { command, counted, h, heading, scrollable, table } from "./dom.js";
import { decadesOf, layerPlot, noiseOf, noiseText } from "./layer-plot.js";
import { PLACES } from "./partitions.js";
import { chip, paged, severityTag } from "./parts.js";

const LAYERS_SHOWN = 300;
// In the order of a layer's figures. `command` names the one that measures a series.
const SERIES = [
  {
    title: "Device, alone",
    meaning: "Each layer on the device, given the reference's inputs, against the reference.",
    ink: "device",
    command: "run",
  },
  {
    title: "Device, accumulated",
    meaning: "The device's own results all the way to each layer, against the reference.",
    ink: "device",
    command: "accumulate",
  },
  {
    title: "Quantisation, accumulated",
    meaning: "The reference against the float model. No device has a part in this.",
    ink: "quantization",
    command: "against",
  },
];

export const layerLink = (layer) => h("a", { href: layer.href }, `${layer.position} ${layer.operator}`);

export const decibelText = (decibels) => (decibels === null ? "no noise" : `${decibels.toFixed(1)} dB`);

export function notMeasured(model, name, why = "") {
  const text = model.commands[name];
  const advice = text?.endsWith("FLOAT_MODEL")
    ? " Give the float model that this one was made from:"
    : " This measures it:";
  return h(
    "div.not-measured",
    h("p.muted", `Not measured${why && `, since ${why}`}.`, text && !why && advice),
    text && !why && command(text),
  );
}

export function errorSection(model) {
  const { layers } = model;
  const decades = decadesOf(layers);
  const plots = SERIES.map(({ title, meaning, ink, command: name }, series) => {
    const measured = layers.filter(({ figures }) => figures[series]);
    const caption = h("figcaption", h("b", title), h("span.muted", ` ${meaning}`));
    if (!measured.length) {
      const computed = layers.some(({ outcome }) => ["pass", "fail"].includes(outcome.status));
      const why = [computed ? "" : "the device computed no layer", model.notAccumulated, ""][series];
      return h("figure", caption, notMeasured(model, name, why));
    }
    const worst = measured.reduce((a, b) =>
      noiseOf(b.figures[series]) > noiseOf(a.figures[series]) ? b : a,
    );
    const noise = noiseOf(worst.figures[series]);
    const words = noise
      ? [`The most is ${noiseText(noise)}, at `, layerLink(worst), "."]
      : "There is none at any layer that was measured.";
    return h(
      "figure",
      caption,
      layerPlot(layers, series, decades, ink),
      h("p", words),
      series === 1 &&
        model.notAccumulated &&
        h("p.muted", `Not every layer was measured, since ${model.notAccumulated}`),
    );
  });
  const key = [
    ["i.device", "the device's"],
    ["i.failed", "a layer that fails"],
    ["i.quantization", "quantisation's"],
    ["i.declined.hatched", "not measured: not computed by the device, or not in the float model"],
  ].map(([style, words]) => h("span", h(style), words));
  return [
    heading("Error by layer", "noise as a share of the signal; 1% is an SQNR of 40 dB"),
    h("div.card.padded.layer-plots", plots, h("p.swatches.muted", key)),
  ];
}

export function layersSection({ layers, split }, query) {
  const titles = [...SERIES.map(({ title }) => title), "Device against the float model"];
  const columns = [...titles.keys()].filter((at) => layers.some(({ figures }) => figures[at]));
  const figure = (figures) =>
    figures
      ? [noiseText(noiseOf(figures)), h("small", `${decibelText(figures[1])}, cosine ${figures[0]}`)]
      : h("span.muted", "not measured");
  const [shown, more] = paged(layers, query, LAYERS_SHOWN);
  const lines = shown.map((layer) =>
    h(
      "tr",
      h("th", { scope: "row" }, layerLink(layer)),
      h("td", chip(layer.outcome), " ", severityTag(layer.outcome), layer.worst && h("small", layer.worst)),
      split && h("td", PLACES[layer.place]),
      columns.map((at) => h("td", figure(layer.figures[at]))),
    ),
  );
  const names = ["Layer", "Alone", ...(split ? ["In the whole"] : []), ...columns.map((at) => titles[at])];
  return [
    heading("Layers", counted(layers.length, "layer")),
    h("div.card.scroll", scrollable("Layers"), table("layers", names, lines)),
    more,
  ];
}
