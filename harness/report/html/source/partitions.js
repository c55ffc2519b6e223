// Which of a model's layers ran on the device, and which on the CPU.

import { counted, h, heading, number } from "./dom.js";

export const PLACES = { device: "device", cpu: "CPU", unknown: "not reported" };

/** Where the whole did not run, what the device did with a layer alone is the best guess. */
export function placeOf({ place, outcome }) {
  if (place) return place;
  if (outcome.status === "fallback") return "cpu";
  return ["unsupported", "skip", "lost"].includes(outcome.status) ? "unknown" : "device";
}

export function partitionsSection(model) {
  const { layers, split } = model;
  const names = split ? PLACES : { ...PLACES, unknown: "not taken or not tested" };
  const spans = [];
  for (const layer of layers) {
    if (spans.at(-1)?.place !== placeOf(layer)) spans.push({ place: placeOf(layer), layers: [] });
    spans.at(-1).layers.push(layer);
  }
  const pieces = spans.map(({ place, layers: own }) => {
    const extent =
      own.length > 1 ? `layers ${own[0].position} to ${own.at(-1).position}` : `layer ${own[0].position}`;
    return h(`i.on-${place}`, { style: `flex:${own.length}`, title: `${extent}: ${names[place]}` });
  });
  const byPlace = Map.groupBy(layers, placeOf);
  const count = (place) => byPlace.get(place)?.length ?? 0;
  const partitions = split?.partitions ? `, in ${counted(split.partitions, "partition")}` : "";
  const said = `${number(count("device"))} of ${counted(layers.length, "layer")} on the device${partitions}`;
  const key = [...byPlace].map(([place, own]) =>
    h("span", h(`i.on-${place}`), `${names[place]}: ${number(own.length)}`),
  );
  const lists = ["cpu", "unknown"].filter(count).map((place) => {
    const operators = [...Map.groupBy(byPlace.get(place), ({ operator }) => operator)].map(
      ([operator, own], at) => [
        `${at > 0 ? "; " : ""}${operator} at `,
        own.slice(0, 20).map(({ href, position }, n) => [n > 0 && ", ", h("a", { href }, position)]),
        own.length > 20 && ` and ${number(own.length - 20)} more`,
      ],
    );
    return h(
      "p",
      h(
        "strong",
        place === "cpu" ? "On the CPU: " : `${names[place][0].toUpperCase()}${names[place].slice(1)}: `,
      ),
      operators,
    );
  });
  return [
    heading("Partitions", said),
    h(
      "div.card.padded.partitions",
      h("div.strip", { role: "img", "aria-label": said }, pieces),
      h("p.swatches.muted", key),
      lists,
      !split &&
        h(
          "p.muted",
          "The run does not say how the whole is divided, so this is what the device did with each layer alone.",
        ),
      split &&
        count("unknown") > 0 &&
        h("p.muted", "The runtime named these on neither side. It may have folded or replaced them."),
    ),
  ];
}
