"""The facts of a case that its classes follow from. Each case of a run is measured, so this is kept cheap."""

import contextlib
import dataclasses
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import Enum

import msgspec
import numpy as np

from harness.ir import Array, Case, Graph, InvalidGraph, Lifetime, Operand, Operation, Tensor
from harness.ir.ops import signatures
from harness.ir.signature import Reader
from harness.ir.subject import subject
from harness.ir.types import ValueUnknown

_MOST_OPERATIONS = 48  # beyond that it is a network, and `locate` is the tool for it
_MOST_PARAMETERS = 16  # a longer tensor of integers is data
_MOST_VALUES = 1 << 20
# The text is a JSON string in `results.jsonl`, where each double quote would take an escape.
_QUOTES = bytes.maketrans(b"\"'", b"'\"")

Attribute = bool | int | float | str | tuple[int, ...] | None

CONSTANT, COMPUTED, PER_CHANNEL, PER_BLOCK, NON_FINITE, REREAD, EXPORTED = "ctpbnro"


class TensorFacts(msgspec.Struct, frozen=True, array_like=True):
    """`range` has the least and the greatest of its finite stored values, if those are known."""

    type: str  # its label, or a scalar's name
    shape: tuple[int, ...]
    flags: str = ""
    range: tuple[float, float] | None = None
    scale: float = 0.0
    zero_point: int = 0


class OperationFacts(msgspec.Struct, frozen=True, array_like=True):
    """Inputs go by their roles, with the data first. An omitted one is None."""

    name: str
    inputs: dict[str, TensorFacts | None]
    outputs: list[TensorFacts]
    attributes: dict[str, Attribute] = {}
    producers: list[str] = []
    consumers: list[str] = []


_DECODER = msgspec.json.Decoder(list[OperationFacts])


def measure(case: Case) -> str:
    """The facts of each subject operation, as one text. It is empty if the case cannot be evidence."""
    main = case.graphs[0]
    if case.expect_failure or len(main.operations) > _MOST_OPERATIONS:
        return ""
    try:
        facts = _Measurer(case).facts()
    except (IndexError, ValueError):  # the graph is malformed, which its run will report
        return ""
    return msgspec.json.encode(facts).translate(_QUOTES).decode()


def facts_of(text: str) -> list[OperationFacts]:
    """Nothing, for a text that another release wrote otherwise."""
    try:
        return _DECODER.decode(text.encode().translate(_QUOTES))
    except msgspec.DecodeError:
        return []


class _Reader(Reader):
    """It notes what decoding hides: each input's role, and whether an axis counted from the end."""

    has_negative_axis: bool | None = None

    @property
    def roles(self) -> list[str]:
        return self._roles

    def within(self, value: int, rank: int, role: str) -> int:
        self.has_negative_axis = self.has_negative_axis or value < 0
        return int(super().within(value, rank, role))  # JSON takes no subclass


class _Measurer:
    def __init__(self, case: Case) -> None:
        self._case, self._graph = case, case.graphs[0]
        self._subject = subject(self._graph)
        self._operands = _seen_through_scaffolding(self._graph, self._subject)
        many = len(self._subject) > 1
        self._readers = Counter(i for op in self._subject for i in set(op.inputs)) if many else {}

    def facts(self) -> list[OperationFacts]:
        return [self._operation(op) for op in self._subject]

    def _operation(self, op: Operation) -> OperationFacts:
        operands = [self._operands[i] for i in op.inputs]
        tensors = [x.tensor() for x in operands]
        reader, signature = _Reader(self._graph, op, tensors, self._case.graphs), signatures().get(op.type)
        attributes: dict[str, Attribute] = {}
        with contextlib.suppress(InvalidGraph, ValueUnknown):  # its operands still have their classes
            if signature:
                attributes.update(_attributes(signature.read(reader)))
        if reader.has_negative_axis is not None:
            attributes["negative_axis"] = reader.has_negative_axis
        data, roles = (signature and signature.data_input) or 0, reader.roles
        inputs: dict[str, TensorFacts | None] = {}
        for position in sorted(range(len(operands)), key=data.__ne__):
            operand, tensor = operands[position], tensors[position]
            if not operand.type.kind.is_tensor:
                if operand.lifetime is Lifetime.INPUT:
                    attributes["run_time_scalar"] = True
                continue
            role = roles[position] if position < len(roles) else f"input {position}"
            role = f"{role} {position}" if role in inputs else role
            values = tensor.data if tensor and operand.data else None
            inputs[role] = self._tensor(op.inputs[position], operand.type.shape, values) if tensor else None
            is_parameter = position != data and operand.type.kind.is_integer and not operand.type.scale
            is_bias = role.endswith("bias")  # which has no scale beside weights per channel
            if is_parameter and not is_bias and values is not None and values.size <= _MOST_PARAMETERS:
                attributes[role] = tuple(values.ravel().tolist())
        read = [i for i in op.inputs if self._operands[i].type.kind.is_tensor]
        if len(set(read)) < len(read):
            attributes["same_tensor_twice"] = True
        if self._case.more_sets:
            attributes["several_input_sets"] = True
        outputs = []
        for position, index in enumerate(op.outputs):
            operand = self._operands[index]
            result = reader.results[position] if position < len(reader.results) else operand.type
            values = operand.array() if operand.data and not operand.ignored else None
            outputs.append(self._tensor(index, result.shape, values))
        others = [other for other in self._subject if other is not op]
        producers = {other.type for other in others if not set(other.outputs).isdisjoint(op.inputs)}
        consumers = {other.type for other in others if not set(other.inputs).isdisjoint(op.outputs)}
        return OperationFacts(op.type, inputs, outputs, attributes, sorted(producers), sorted(consumers))

    def _tensor(self, index: int, shape: tuple[int, ...], values: Array | None) -> TensorFacts:
        operand, readers = self._operands[index], self._readers.get(index, 0)
        declared, lifetime, flags, ends = operand.type, operand.lifetime, "", None
        if lifetime.is_constant:
            flags += CONSTANT
        elif lifetime is Lifetime.TEMPORARY:
            flags += COMPUTED
        elif lifetime is Lifetime.OUTPUT and readers:
            flags += COMPUTED + EXPORTED
        if readers > 1:
            flags += REREAD
        if declared.channel_scales or declared.blocks:
            flags += PER_BLOCK if declared.is_blockwise else PER_CHANNEL
        if values is not None and 0 < values.size <= _MOST_VALUES:
            low, high = _ends(values)
            if not math.isfinite(low) or not math.isfinite(high):
                flags += NON_FINITE
                finite = values[np.isfinite(values)]
                low, high = _ends(finite) if finite.size else (0, 0)
            ends = (_rounded(low), _rounded(high)) if declared.kind.is_float else (int(low), int(high))
        scale = declared.scale and _rounded(declared.scale)
        return TensorFacts(
            declared.kind.label or declared.kind.name, shape, flags, ends, scale, declared.zero_point
        )


def _seen_through_scaffolding(graph: Graph, real: Sequence[Operation]) -> Sequence[Operand]:
    """The operands. One that a placeholder only copies has the values of its source."""
    if len(real) == len(graph.operations):
        return graph.operands
    operands = list(graph.operands)
    for op in graph.operations:
        source, copy = operands[op.inputs[0]], operands[op.outputs[0]]
        if op not in real and source.type == copy.type and not copy.data:
            operands[op.outputs[0]] = msgspec.structs.replace(copy, data=source.data)
    return operands


def _attributes(record: object) -> Iterator[tuple[str, Attribute]]:
    """The fields of a decoded operation that are not tensors, with those of its parts."""
    for name, value in vars(record).items():
        if isinstance(value, Enum):
            yield name, value.name
        elif isinstance(value, bool | int):
            yield name, value
        elif isinstance(value, float):
            yield name, _rounded(value) if math.isfinite(value) else None
        elif isinstance(value, tuple) and value and not isinstance(value[0], Tensor):
            flat = [x for part in value for x in (part if isinstance(part, tuple) else (part,))]
            if all(isinstance(x, int) for x in flat):
                yield name, tuple(flat)
        elif dataclasses.is_dataclass(value):
            yield from _attributes(value)


def _ends(values: Array) -> tuple[float, float]:
    if values.dtype.kind == "V" or values.dtype == np.float16:  # which NumPy compares slowly, if at all
        values = values.astype(np.float32)
    flat = values.ravel()
    return flat.item(flat.argmin()), flat.item(flat.argmax())  # quicker than `min`, and a NaN wins too


def _rounded(value: float) -> float:
    return float(f"{value:.6g}")
