"""Operands, graphs, cases, and the part of a case that a backend may see."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Self

import msgspec
import numpy as np
from msgspec.structs import replace

from harness import limits
from harness.ir.modes import Mode
from harness.ir.types import Array, Tensor, TensorType

# Room for an output whose size neither the declaration nor an expected value gives.
_UNKNOWN_OUTPUT_CAPACITY = limits.MIB


class InvalidGraph(Exception):
    """A graph breaks a rule of an operation, of a type or of its dialect."""


class Dialect(StrEnum):
    """Whose rules a graph follows, beyond those of the signatures."""

    NNAPI = "nnapi"  # `nnapi/restrictions.py` holds for each operation that NNAPI could be given
    GENERAL = "general"


class Lifetime(StrEnum):
    INPUT = "input"
    OUTPUT = "output"
    CONSTANT = "constant"
    SHARED_CONSTANT = "shared_constant"
    TEMPORARY = "temporary"
    OMITTED = "omitted"
    SUBGRAPH = "subgraph"

    @property
    def is_constant(self) -> bool:
        return self is Lifetime.CONSTANT or self is Lifetime.SHARED_CONSTANT


class Operand(msgspec.Struct, frozen=True):
    """`data` is little-endian and row-major. For a case's output it is the expected value.

    A constant or a main-graph input without data is passed as `(NULL, 0)`, whatever its shape.
    """

    name: str
    type: TensorType
    lifetime: Lifetime
    data: bytes | None = None
    ignored: bool = False
    graph: int | None = None

    def tensor(self) -> Tensor | None:
        """What is known of it before the graph runs. None if it is omitted."""
        if self.lifetime is Lifetime.OMITTED:
            return None
        return Tensor(self.type, self.array() if self.data or self.lifetime.is_constant else None)

    def array(self) -> Array:
        """A read-only view of `data`; flat where the rank is unknown, and empty without data."""
        flat = np.frombuffer(self.data or b"", self.type.kind.dtype)
        return flat.reshape(self.type.shape) if self.type.has_rank and flat.size == self.type.size else flat


class Operation(msgspec.Struct, frozen=True):
    """`missing` says why an operator of a model has no signature."""

    type: str
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    missing: str = ""


class Graph(msgspec.Struct, frozen=True):
    """Operations are in execution order. Every index refers to `operands`."""

    operands: tuple[Operand, ...]
    operations: tuple[Operation, ...]
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    dialect: Dialect = Dialect.NNAPI


class ModelFile(msgspec.Struct, frozen=True):
    """The file that some graphs were read from, with the same inputs and outputs. `format` is its name."""

    format: str
    content: bytes


class _WithFile:
    """Use `file` and `with_file`. Programs use the field `tflite`, so that format is still kept in it."""

    __slots__ = ()
    tflite: bytes | None
    other_file: ModelFile | None

    @property
    def file(self) -> ModelFile | None:
        return ModelFile("tflite", self.tflite) if self.tflite else self.other_file

    def with_file(self, file: ModelFile | None) -> Self:
        tflite = file.content if file and file.format == "tflite" else None
        return replace(self, tflite=tflite, other_file=None if tflite else file)  # type: ignore[type-var]


class Job(_WithFile, msgspec.Struct, frozen=True):
    """What a backend runs: a case without its name, its expected values or `expect_failure`.

    `capacities` gives the bytes of room for each output of the main graph, `graphs[0]`.
    `more_inputs` are further values for that graph's inputs, in their order. Each set runs after the
    operands' own, on the same compilation. A backend that takes the format of `file` runs that in the
    graphs' place. With `allows_cpu`, the runtime may compute on its CPU what the target declines.
    """

    graphs: tuple[Graph, ...]
    capacities: tuple[int, ...]
    relaxed: bool = False
    mode: Mode = Mode.SYNC
    more_inputs: tuple[tuple[bytes | None, ...], ...] = ()
    tflite: bytes | None = None
    other_file: ModelFile | None = None
    version: str | None = None  # the case's: the NNAPI release that it was written for
    allows_cpu: bool = False

    def each_set(self) -> list["Job"]:
        """One job for each set of inputs."""
        first = replace(self, more_inputs=())
        main = self.graphs[0]
        return [
            first,
            *(replace(first, graphs=_with_data(self.graphs, main.inputs, data)) for data in self.more_inputs),
        ]


class Drift(msgspec.Struct, frozen=True):
    """How far rounding alone can move an output, beyond the tolerance: at one element, and on average."""

    largest: float = 0.0
    mean: float = 0.0


class InputSet(msgspec.Struct, frozen=True):
    """Further values for the main graph's inputs, and what its outputs must then be, each in their order."""

    inputs: tuple[bytes | None, ...]
    outputs: tuple[bytes | None, ...]
    drift: tuple[Drift, ...] = ()
    against: tuple[bytes | None, ...] = ()


class Case(_WithFile, msgspec.Struct, frozen=True):
    """One test: `graphs[0]` with its inputs and expected outputs, and the graphs that it refers to.

    `more_sets` run after that, in order, on the same compilation. A case that comes from a model has a
    `drift` for each output, and may have its own `file`. `oracle` says what gave the expected values, if
    neither a spec nor the reference did. `tolerance` is an atol and an rtol that replace the profile's.
    `operator` is the file's own name for a model's layer, however many operations stand for it.

    A `whole` model runs as it would in an app. `against` has a float model's float32 values for each output
    that corresponds to one of its tensors. With `drift_due`, the drift is yet to be measured.

    A `bounded` case's data was not chosen to be exact, so it is also allowed what its arithmetic can lose.
    """

    name: str
    graphs: tuple[Graph, ...]
    version: str | None = None
    relaxed: bool = False
    expect_failure: bool = False
    multinomial_tolerance: float = 0.0
    more_sets: tuple[InputSet, ...] = ()
    drift: tuple[Drift, ...] = ()
    tflite: bytes | None = None
    other_file: ModelFile | None = None
    oracle: str = ""
    tolerance: tuple[float, float] | None = None
    operator: str = ""
    whole: bool = False
    against: tuple[bytes | None, ...] = ()
    min_cosine: float | None = None
    drift_due: bool = False
    bounded: bool = False

    @property
    def outputs(self) -> tuple[Operand, ...]:
        main = self.graphs[0]
        return tuple(main.operands[i] for i in main.outputs if 0 <= i < len(main.operands))

    @property
    def nbytes(self) -> int:
        """About what it takes in memory."""
        held = [x.data for graph in self.graphs for x in graph.operands]
        held += (data for each in self.more_sets for data in each.inputs + each.outputs)
        return sum(map(len, filter(None, held))) + (len(self.file.content) if self.file else 0)

    def job(self, mode: Mode = Mode.SYNC) -> Job:
        graphs = tuple(replace(g, operands=tuple(map(_without_answer, g.operands))) for g in self.graphs)
        more_inputs = tuple(each.inputs for each in self.more_sets)
        job = Job(
            graphs, tuple(map(_capacity, self.outputs)), self.relaxed, mode, more_inputs, version=self.version
        )
        return replace(job, allows_cpu=self.whole).with_file(self.file) if self.file else job

    def each_set(self) -> list["Case"]:
        """One case for each set of inputs."""
        if not self.more_sets:
            return [self]
        first, ends = replace(self, more_sets=()), self.graphs[0].inputs + self.graphs[0].outputs
        return [
            first,
            *(
                replace(
                    first,
                    graphs=_with_data(self.graphs, ends, s.inputs + s.outputs),
                    drift=s.drift,
                    against=s.against,
                )
                for s in self.more_sets
            ),
        ]

    def with_values(self, values: Mapping[int, Array]) -> "Case":
        """This case with other values in some operands of its main graph."""
        data = [array.tobytes() or None for array in values.values()]
        return replace(self, graphs=_with_data(self.graphs, list(values), data))

    holding = with_values  # its released name

    def followed_by(self, others: Sequence["Case"]) -> "Case":
        """This case with the values of others, which have the same graph, as its further sets."""
        return replace(self, more_sets=tuple(other._as_set() for other in others))

    def _as_set(self) -> InputSet:
        main = self.graphs[0]
        inputs, outputs = (tuple(main.operands[i].data for i in ends) for ends in (main.inputs, main.outputs))
        return InputSet(inputs, outputs, self.drift, self.against)


def is_foreign(operation: str) -> bool:
    """Whether a graph may name it without a signature: a format's `FORMAT:OPERATOR`, or ONE's `NAME_EX`."""
    return ":" in operation or operation.endswith("_EX")


def foreign_operations(graphs: Sequence[Graph]) -> list[Operation]:
    return [op for graph in graphs for op in graph.operations if is_foreign(op.type)]


def _with_data(
    graphs: Sequence[Graph], indexes: Sequence[int], values: Sequence[bytes | None]
) -> tuple[Graph, ...]:
    operands = list(graphs[0].operands)
    for index, data in zip(indexes, values, strict=True):
        operands[index] = replace(operands[index], data=data)
    return replace(graphs[0], operands=tuple(operands)), *graphs[1:]


def _without_answer(operand: Operand) -> Operand:
    if operand.lifetime is Lifetime.OUTPUT or operand.lifetime is Lifetime.TEMPORARY:
        return Operand(operand.name, operand.type, operand.lifetime)
    return operand


def _capacity(output: Operand) -> int:
    if output.type.is_complete:
        return output.type.nbytes
    if output.ignored:
        return _UNKNOWN_OUTPUT_CAPACITY
    return len(output.data or b"") or 1  # NNAPI wants a buffer even for a zero-sized output
