"""The weights of an LSTM cell, float or quantised, grouped by gate."""

from enum import Enum

from harness.ir.ops.recurrent import read_filled, require_alike
from harness.ir.record import Record
from harness.ir.signature import Reader
from harness.ir.types import DataType, Tensor

GATES = ("input", "forget", "cell", "output")


class Gate(Record):
    weights: Tensor  # [units, input size]
    recurrent_weights: Tensor  # [units, output size]
    bias: Tensor  # [units]
    peephole_weights: Tensor | None  # [units]; the cell gate never has them
    aux_weights: Tensor | None  # [units, auxiliary input size]
    norm_weights: Tensor | None  # [units]


class LstmCell(Record):
    input_gate: Gate | None  # without one, the input gate is coupled to the forget gate (CIFG)
    forget_gate: Gate
    cell_gate: Gate
    output_gate: Gate
    projection_weights: Tensor | None  # [output size, units]
    projection_bias: Tensor | None  # [output size]
    output_state: Tensor  # [batches, output size]
    cell_state: Tensor  # [batches, units]

    @property
    def gates(self) -> tuple[Gate, ...]:
        shared = (self.forget_gate, self.cell_gate, self.output_gate)
        return shared if self.input_gate is None else (self.input_gate, *shared)

    @property
    def states(self) -> tuple[Tensor, Tensor]:
        return self.output_state, self.cell_state


class Part(Enum):
    """A run of operands with one for each gate: their role and their rank."""

    WEIGHTS = "input-to-{} weights", 2
    RECURRENT = "recurrent-to-{} weights", 2
    BIAS = "{} gate bias", 1
    PEEPHOLE = "cell-to-{} weights", 1
    AUX = "auxiliary input-to-{} weights", 2
    NORM = "{} layer norm weights", 1

    @property
    def gates(self) -> tuple[str, ...]:
        return ("input", "forget", "output") if self is Part.PEEPHOLE else GATES

    @property
    def is_required(self) -> bool:
        return self in (Part.WEIGHTS, Part.RECURRENT, Part.BIAS)


class CellReader:
    """Collects a cell's operands, which each operation lists by part and in an order of its own."""

    _output_state: Tensor
    _cell_state: Tensor

    def __init__(self, r: Reader, direction: str = "") -> None:
        self._r = r
        self._direction = direction
        self._given: dict[tuple[Part, str], Tensor] = {}
        self._parts: list[Part] = []
        self._projection: Tensor | None = None
        self._projection_bias: Tensor | None = None

    def read(self, kind: DataType, *parts: Part, coupling: bool = True) -> None:
        """Takes these parts for every gate. `coupling` says that the input gate can be omitted."""
        self._parts += parts
        for part in parts:
            for gate in part.gates:
                role, rank = self.role(part, gate), part.value[1]
                if part.is_required and not (coupling and gate == "input"):
                    self._given[part, gate] = read_filled(self._r, role, kind, rank)
                elif (tensor := self._r.optional(role, kind, rank)) is not None:
                    self._given[part, gate] = tensor

    def read_projection(self, weights: DataType, bias: DataType) -> None:
        self._projection = self._r.optional(self._named("projection weights"), weights, 2)
        self._projection_bias = self._r.optional(self._named("projection bias"), bias, 1)

    def read_output_state(self, kind: DataType) -> None:
        self._output_state = read_filled(self._r, self._named("output state"), kind, 2)

    def read_cell_state(self, kind: DataType) -> None:
        self._cell_state = read_filled(self._r, self._named("cell state"), kind, 2)

    def role(self, part: Part, gate: str = "forget") -> str:
        return self._named(part.value[0].format(gate))

    def get(self, part: Part, gate: str = "forget") -> Tensor | None:
        """The forget gate has every part that the cell has, so by default it speaks for the cell."""
        return self._given.get((part, gate))

    def finish(self, batches: int, x: Tensor, aux: Tensor | None = None) -> LstmCell:
        """Checks the operands against each other, and against the inputs that the cell will read."""
        self._check_presence()
        self._check_shapes(batches, x.shape[-1], 0 if aux is None else aux.shape[-1])
        return LstmCell(
            None if self.get(Part.WEIGHTS, "input") is None else self._gate("input"),
            self._gate("forget"),
            self._gate("cell"),
            self._gate("output"),
            self._projection,
            self._projection_bias,
            self._output_state,
            self._cell_state,
        )

    def _check_presence(self) -> None:
        coupled = self.get(Part.WEIGHTS, "input") is None
        for part in self._parts:
            for gate in part.gates:
                follows_gate = gate == "input" and (coupled or part.is_required)
                leader = (Part.WEIGHTS, "input") if follows_gate else (part, "forget")
                role, tensor = self.role(part, gate), self.get(part, gate)
                require_alike(self._r, role, tensor, self.role(*leader), self.get(*leader))
        if self._projection is None and self._projection_bias is not None:
            self._r.fail("is given, but the projection weights are omitted", self._projection_bias)

    def _check_shapes(self, batches: int, input_size: int, aux_size: int) -> None:
        r = self._r
        units = self._given[Part.WEIGHTS, "forget"].shape[0]
        output_size = units if self._projection is None else self._projection.shape[0]
        columns = {Part.WEIGHTS: [input_size], Part.RECURRENT: [output_size], Part.AUX: [aux_size]}
        for (part, _), tensor in self._given.items():
            r.shaped(tensor, units, *columns.get(part, []))
        r.shaped(self._projection, output_size, units)
        r.shaped(self._projection_bias, output_size)
        r.shaped(self._output_state, batches, output_size)
        r.shaped(self._cell_state, batches, units)

    def _gate(self, name: str) -> Gate:
        return Gate(
            self._given[Part.WEIGHTS, name],
            self._given[Part.RECURRENT, name],
            self._given[Part.BIAS, name],
            self.get(Part.PEEPHOLE, name),
            self.get(Part.AUX, name),
            self.get(Part.NORM, name),
        )

    def _named(self, role: str) -> str:
        return f"{self._direction} {role}".lstrip()


def checked_clip(r: Reader, role: str, value: float) -> float:
    r.require(value >= 0, f"is {value:g}, but must be above 0, or 0 for no clipping", role)
    return value
