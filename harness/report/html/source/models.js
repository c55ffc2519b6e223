// A model's page: its verdict, what ran where, and the error by layer.

import { counted, h, heading, listed, nothing, number, scrollable, table } from "./dom.js";
import { decibelText, errorSection, layerLink, layersSection, notMeasured } from "./layer-errors.js";
import { data, devices, outcomeOf, resultLink, rows } from "./model.js";
import { partitionsSection, placeOf } from "./partitions.js";
import { chip, deviceName } from "./parts.js";
import { link } from "./route.js";

const COMPARISONS = [
  ["The device's share", "device against the reference"],
  ["Quantisation's share", "reference against the float model"],
  ["Both together", "device against the float model"],
];

export const hasModels = data.models.length > 0;

const modelLink = ({ spec, name, device, mode }) =>
  link({ view: "models", spec, case: name, on: device, in: mode });

const isFailure = (outcome) => ["fail", "error", "crash", "timeout"].includes(outcome.status);

/** The model, with the outcome and the link of each of its results. */
function joined(model, rowsOfSpec) {
  const device = devices.find(({ name }) => name === model.device);
  const own = rowsOfSpec.filter((row) => row.mode === model.mode && outcomeOf(row, device));
  const byName = new Map(own.map((row) => [row.name, row]));
  function resultOf(name) {
    const row = byName.get(name);
    const outcome = outcomeOf(row, device);
    return { name, outcome, href: resultLink(row, device), isFailure: isFailure(outcome) };
  }
  const layers = model.layers?.map(([position, operator, suffix, place, figures, worst]) => ({
    ...{ position, operator, place, figures, worst },
    ...resultOf(model.name + suffix),
  }));
  const whole = model.whole && { ...model.whole, ...resultOf(model.whole.case) };
  return { ...model, on: device, layers, whole, stretches: model.stretches.map(resultOf) };
}

const topText = (top) => (top === null ? "n/a" : `${Math.floor(top * 1000) / 10}%`);

function verdictWords({ whole, split }) {
  if (!whole) return "The whole model was not run.";
  const { status } = whole.outcome;
  if (whole.outcome.mark.name === "invalid") return "The model is at fault, and not the device.";
  if (status === "pass") return "The device computes the whole model, within tolerance.";
  if (status === "fallback" && whole.metrics[0]) {
    const part = split?.partitions === 0 ? "all" : "part";
    return `Its outputs are within tolerance, but ${part} of it runs on the CPU.`;
  }
  if (status === "fail") return "The whole model fails.";
  if (status === "flaky") return "The whole model failed, and then passed on another try.";
  return whole.isFailure
    ? "The device failed to run the whole model."
    : "The whole model did not run on the device.";
}

function verdictCard(model) {
  const { whole, layers } = model;
  const lines = (whole?.metrics ?? []).map(
    (figures, at) =>
      figures &&
      h(
        "tr",
        h("th", { scope: "row" }, COMPARISONS[at][0], h("small", COMPARISONS[at][1])),
        [figures[0], decibelText(figures[1]), topText(figures[2])].map((words) => h("td", words)),
      ),
  );
  const wrong = layers?.filter((layer) => layer.isFailure) ?? [];
  const links = (results, name) => results.map((each, at) => [at > 0 && ", ", name(each)]);
  const isSplit = whole?.outcome.status === "fallback" && whole.metrics[0];
  return h(
    "div.card.padded.model-verdict",
    h(
      "p.lead",
      whole && [chip(whole.outcome), " "],
      h("b", verdictWords(model)),
      whole && [" ", h("a", { href: whole.href }, "Its result")],
    ),
    whole?.message && !isSplit && h("p.muted", whole.message),
    wrong.length > 0 &&
      h(
        "p",
        h(
          "strong",
          `${counted(wrong.length, "layer")} of ${number(layers.length)} ${wrong.length > 1 ? "fail" : "fails"} alone: `,
        ),
        links(wrong.slice(0, 12), layerLink),
        wrong.length > 12 && ` and ${number(wrong.length - 12)} more`,
      ),
    model.located && h("p", `${model.located} `, h("a", { href: link({}) }, "What locate found")),
    model.stretches.length > 0 &&
      h(
        "p",
        "Layers together: ",
        links(model.stretches, ({ href, name, outcome }) => [chip(outcome), " ", h("a", { href }, name)]),
      ),
    whole?.metrics[0]
      ? table("metrics", ["Outputs", "Cosine", "SQNR", "Top-1"], lines)
      : whole && h("p.muted", "It gave no outputs to measure."),
    !whole && notMeasured(model, "run"),
    whole?.metrics[0] &&
      !whole.metrics[1] && [h("h3", "Quantisation's share"), notMeasured(model, "against")],
  );
}

function modelPage(model, query) {
  const { layers } = model;
  const title = [model.name, " on ", deviceName(model.on), model.mode !== "sync" && ` [${model.mode}]`];
  const all = h("a", { href: link({ view: "models" }) }, `All ${counted(data.models.length, "model run")}`);
  const absent = layers
    ? "This run has no results for its layers."
    : "Its layers were left out to fit this page. Results lists them.";
  return h(
    "section.model",
    heading(title, data.models.length > 1 && all),
    verdictCard(model),
    layers?.length > 0
      ? [partitionsSection(model), errorSection(model), layersSection(model, query)]
      : [heading("Layers"), h("div.card.padded", h("p", absent), layers && notMeasured(model, "accumulate"))],
  );
}

function modelLine(model) {
  const { whole, layers } = model;
  const figures = whole?.metrics[0];
  const wrong = layers?.filter((layer) => layer.isFailure).map(({ operator }) => operator) ?? [];
  const taken = layers?.filter((layer) => placeOf(layer) === "device").length;
  return h(
    "tr",
    h(
      "th",
      { scope: "row" },
      h(
        "a",
        { href: modelLink(model) },
        model.name,
        " on ",
        deviceName(model.on),
        model.mode !== "sync" && ` [${model.mode}]`,
      ),
    ),
    h("td", whole ? chip(whole.outcome) : "not run"),
    h("td", figures ? [figures[0], h("small", decibelText(figures[1]))] : h("span.muted", "not measured")),
    h("td", layers?.length > 0 && `${number(taken)} of ${number(layers.length)}`),
    h("td", layers?.length > 0 && [number(wrong.length), h("small", listed([...new Set(wrong)]))]),
  );
}

export function modelsView(query) {
  if (!hasModels) return [heading("Models"), nothing("This run has no model.")];
  const bySpec = Map.groupBy(rows, ({ spec }) => spec);
  const whole = (model) => joined(model, bySpec.get(model.spec));
  const chosen =
    data.models.length > 1
      ? data.models.find((each) => modelLink(each) === modelLink(addressed(query)))
      : data.models[0];
  if (chosen) return modelPage(whole(chosen), query);
  const names = ["Model", "Whole", "Cosine", "Layers on the device", "Layers that fail"];
  return [
    heading(
      "Models",
      data.modelsLeftOut > 0 && `${number(data.modelsLeftOut)} more were left out to fit this page`,
    ),
    h("div.card.scroll", scrollable("Models"), table("layers", names, data.models.map(whole).map(modelLine))),
  ];
}

function addressed(query) {
  const [spec, name, device, mode] = ["spec", "case", "on", "in"].map((key) => query.get(key));
  return { spec, name, device, mode };
}
