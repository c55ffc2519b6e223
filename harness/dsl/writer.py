"""Writes a case as a `.mod.py` in plain AOSP syntax, which Android's own generator takes if NNAPI does."""

import keyword
import math
import re
import textwrap
from collections.abc import Iterator, Sequence

import numpy as np

from harness.ir import Array, Case, DataType, Dialect, Graph, Lifetime, Operand

_CLASSES = {
    Lifetime.INPUT: "Input",
    Lifetime.OUTPUT: "Output",
    Lifetime.TEMPORARY: "Internal",
}
_IMPLICIT = (DataType.INT32, DataType.FLOAT32, DataType.BOOL)
_WIDTH = 110


def spec_text(case: Case, comment: str = "") -> str:
    """Plain syntax has no input sets, so each set becomes an example of its own."""
    writer = _Writer(case.graphs)
    model, names = writer.model(0)
    lines = [f"# {line}" for part in comment.splitlines() for line in textwrap.wrap(part, _WIDTH - 2)]
    if any(g.dialect is Dialect.GENERAL or any(x.type.static for x in g.operands) for g in case.graphs):
        lines += ["", f'Configuration.dialect = "{Dialect.GENERAL}"']
    lines += writer.lines
    if case.relaxed:
        lines.append(f"{model}.RelaxedExecution(True)")
    tail = ".DisableLifeTimeVariation()"
    if case.expect_failure:
        tail += ".ExpectFailure()"
    if case.multinomial_tolerance:
        tail += f".WithMultinomialDistributionTolerance({case.multinomial_tolerance})"
    for main in (each.graphs[0] for each in case.each_set()):
        lines += ["", "Example({"]
        lines += [
            _wrapped(f"    {names[i]}: {_values(main.operands[i])},") for i in main.inputs + main.outputs
        ]
        lines.append(f"}}, model={model}){tail}")
    return "\n".join(lines).lstrip("\n") + "\n"


class _Writer:
    def __init__(self, graphs: Sequence[Graph]) -> None:
        self.lines: list[str] = []
        self._graphs = graphs
        self._models: dict[int, str] = {}
        self._taken = {"float", "model"}

    def model(self, number: int) -> tuple[str, list[str]]:
        """Declares a graph, and returns its variable and what stands for each of its operands."""
        graph = self._graphs[number]
        for operand in graph.operands:
            if operand.graph is not None and operand.graph not in self._models:
                self._models[operand.graph], _ = self.model(operand.graph)
        self.lines.append("")
        names = [self._declare(operand) for operand in graph.operands]
        model = self._variable("subgraph") if number else "model"
        self.lines += ["", f"{model} = Model()", *_wiring(model, graph, names)]
        return model, names

    def _declare(self, operand: Operand) -> str:
        t = operand.type
        if operand.graph is not None:
            return self._models[operand.graph]
        if operand.lifetime is Lifetime.CONSTANT and operand.data and t.kind in _IMPLICIT:
            return _number(operand.array())
        name = self._variable(operand.name)
        quantization = f", {_number(t.scale)}, {t.zero_point}" if t.scale or t.zero_point else ""
        arguments = [f'"{name}"', f'("{t.kind}", {list(t.shape)}{quantization})']
        if operand.lifetime not in _CLASSES:
            arguments.append("None" if operand.lifetime is Lifetime.OMITTED else _values(operand))
        if t.channel_scales:
            scales = ", ".join(map(_number, t.channel_scales))
            arguments.append(
                f"extraParams=SymmPerChannelQuantParams(channelDim={t.channel_axis}, scales=[{scales}])"
            )
        if t.blocks:
            scales, zero_points = ", ".join(map(_number, t.blocks.scales)), list(t.blocks.zero_points)
            arguments.append(
                f"extraParams=BlockQuantParams({list(t.blocks.shape)}, [{scales}], {zero_points})"
            )
        declared_as = "IgnoredOutput" if operand.ignored else _CLASSES.get(operand.lifetime, "Parameter")
        line = _wrapped(f"{name} = {declared_as}({', '.join(arguments)})")
        if operand.lifetime is Lifetime.SHARED_CONSTANT:
            line = (
                f"Configuration.use_shm_for_weights = True\n{line}\nConfiguration.use_shm_for_weights = False"
            )
        self.lines.append(line)
        return name

    def _variable(self, wanted: str) -> str:
        """A spec is code, so a name from a case file is cut down to a plain lower-case identifier."""
        base = re.sub(r"[^a-z0-9]+", "_", wanted.lower())[:40].strip("_")
        name = base = base if base[:1].isalpha() and not keyword.iskeyword(base) else f"op_{base}"
        suffix = 1
        while name in self._taken:
            suffix += 1
            name = f"{base}_{suffix}"
        self._taken.add(name)
        return name


def _wiring(model: str, graph: Graph, names: Sequence[str]) -> Iterator[str]:
    def listed(indexes: Sequence[int]) -> str:
        return ", ".join(names[i] for i in indexes)

    for call, indexes in (("IdentifyInputs", graph.inputs), ("IdentifyOutputs", graph.outputs)):
        if len(indexes) > 1 or model != "model":
            yield _wrapped(f"{model}.{call}({listed(indexes)})")
    for op in graph.operations:
        name = re.sub(r"\W", "_", op.type, flags=re.ASCII)
        yield _wrapped(f'{model}.Operation("{name}", {listed(op.inputs)}).To({listed(op.outputs)})')


def _values(operand: Operand) -> str:
    return f"[{', '.join(map(_number, operand.array().ravel()))}]"


def _number(value: Array | float) -> str:
    """NumPy prints the shortest text that reads back as the same value of its type. A scale is a float32."""
    scalar = np.float32(value) if type(value) is float else np.asarray(value)[()]
    if scalar.dtype.name == "bfloat16":  # whose own text has too few digits
        scalar = np.float32(scalar)
    return str(scalar) if math.isfinite(scalar) else f'float("{scalar}")'


def _wrapped(line: str) -> str:
    return textwrap.fill(
        line, _WIDTH, subsequent_indent=" " * 8, break_long_words=False, break_on_hyphens=False
    )
