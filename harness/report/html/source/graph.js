// A case's graph: each operation between its inputs and its outputs, in execution order.

import { counted, h, heading, terms } from "./dom.js";

function operandBox([role, name, type, lifetime, quantization, values]) {
  return h(
    "div.operand",
    h(
      "div",
      h("strong", name),
      h("span.muted", ` ${[...new Set([role, lifetime])].filter(Boolean).join(", ")}`),
    ),
    h("code", type),
    quantization && h("small", quantization),
    values && h("small", `= ${values}`),
  );
}

function operationRow(operation) {
  const arrow = () => h("span.arrow", { "aria-hidden": true }, "→");
  return h(
    operation.isSubject ? "div.operation" : "div.operation.scaffolding",
    h("div.operands", operation.inputs.map(operandBox)),
    arrow(),
    h(
      "div.node",
      h("h3", operation.type),
      !operation.isSubject && h("small", "scaffolding"),
      terms(operation.attributes),
    ),
    arrow(),
    h("div.operands", operation.outputs.map(operandBox)),
  );
}

export function graphSection(graph) {
  const more =
    graph.leftOut > 0 && h("p.muted", `And ${counted(graph.leftOut, "more operation")}, in the case file.`);
  return [
    heading("Graph", graph.relaxed && "relaxed: float32 may be computed as float16"),
    h("div.card.padded", graph.operations.map(operationRow), more),
  ];
}
