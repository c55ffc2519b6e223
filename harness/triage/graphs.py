"""Seeded, valid random graphs. Each is grown in float32, and then given its type by calibration."""

import numpy as np
from msgspec.structs import replace

from harness.dsl.auto import FORMS, derive
from harness.ir import Array, Case, DataType, InvalidGraph, Lifetime, Operand, Operation, TensorType
from harness.ir.excerpts import cut, graph_of
from harness.ir.ops import signatures
from harness.ir.signature import F16, F32, I8, I32, U8
from harness.reference.answers import with_reference_outputs
from harness.triage.steps import ENDINGS, POSITIVE, STEPS, Argument, Dice

LONGEST_CHAIN = 6

_MOST_ELEMENTS = 4000
_LARGEST_VALUE = 30.0
_SCALARS = {bool: DataType.BOOL, int: DataType.INT32, float: DataType.FLOAT32}
# What real networks are mostly made of, and so what drivers fuse.
_COMMON = ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "ADD", "MUL", "RELU6", "AVERAGE_POOL_2D", "PAD")


def random_graph(seed: int, number: int, length: int | None = None, form: str | None = None) -> Case:
    """The `number`-th graph of a seed, with its answers. `form` is `float32` or one of `FORMS`."""
    rng = Dice([seed, number])
    length = length or (1 if rng.chance(0.4) else rng.between(2, LONGEST_CHAIN))
    form = form or rng.pick(("float32", "float32", *FORMS))
    kind = F16 if form == "float16" else I8 if "signed" in form else U8 if "8" in form else F32
    names = [name for name in STEPS if kind in signatures()[name].kinds]
    while True:
        case = _Chain(rng).grown(names, length)
        # Only a graph with a filter has a per-channel form; another gets the plain one.
        forms = (
            [case]
            if form == "float32"
            else derive(case, [form]) or derive(case, [form.replace("channelQ", "q")])
        )
        if forms:
            return replace(forms[0], name=f"fuzz_{seed}_{number}")


class _Chain:
    def __init__(self, rng: Dice) -> None:
        self._dice = rng
        image = rng.between(1, 2), rng.between(2, 9), rng.between(2, 9), rng.pick((1, 2, 3, 4, 5, 8, 17))
        shape = image[rng.pick((0, 0, 0, 0, 1, 2, 3)) :]
        first = rng.reals(shape, rng.pick((-3, -3, -1, 0.25)), rng.pick((1, 3, 7)))
        self._operands = [_holding(first, F32, Lifetime.INPUT)]
        self._operations: list[Operation] = []
        self._last, self._values = 0, first

    def grown(self, names: list[str], length: int) -> Case:
        common = [name for name in _COMMON if name in names]
        while len(self._operations) < length:
            name = self._dice.pick(common if length > 1 and self._dice.chance(0.4) else names)
            if name not in ENDINGS or len(self._operations) == length - 1:
                self._extend(name)
        operands = [replace(operand, name=f"op{i}") for i, operand in enumerate(self._operands)]
        operands[-1] = replace(operands[-1], lifetime=Lifetime.OUTPUT)
        return with_reference_outputs(Case("", (graph_of(operands, self._operations),)))

    def _extend(self, name: str) -> None:
        """Adds the operation, if it is valid here and gives values that are worth going on with."""
        if name in POSITIVE and self._values.min() < 0.2:
            return
        operands, inputs = list(self._operands), []
        for argument in STEPS[name](self._dice, self._values):
            inputs.append(self._last if argument is None else len(operands))
            operands += [] if argument is None else [self._operand(argument)]
        operands.append(Operand("", TensorType(DataType(ENDINGS.get(name, F32))), Lifetime.TEMPORARY))
        operation = Operation(name, tuple(inputs), (len(operands) - 1,))
        known = [self._values] * (len(operands) - 1) + [np.zeros(())]  # only those two are read
        try:
            (result,) = with_reference_outputs(
                cut(Case("", (graph_of(operands, ()),)), [operation], known)
            ).outputs
        except InvalidGraph:
            return
        values = result.array()
        if 1 < values.size <= _MOST_ELEMENTS and values.ndim <= 4 and _is_lively(values):
            operands[-1] = replace(operands[-1], type=result.type)
            self._operands, self._last, self._values = operands, len(operands) - 1, values
            self._operations.append(operation)

    def _operand(self, argument: Argument) -> Operand:
        if not isinstance(argument, np.ndarray):
            return _holding(np.array(argument), _SCALARS[type(argument)], Lifetime.CONSTANT)
        if argument.dtype.kind != "f":
            return _holding(argument, I32, Lifetime.CONSTANT)
        return _holding(argument, F32, Lifetime.INPUT if self._dice.chance(0.2) else Lifetime.CONSTANT)


def _holding(values: Array, kind: DataType, lifetime: Lifetime) -> Operand:
    return Operand("", TensorType(kind, values.shape), lifetime, values.astype(kind.dtype).tobytes())


def _is_lively(values: Array) -> bool:
    real = values.astype(np.float64)
    return bool(np.abs(real).max() <= _LARGEST_VALUE and real.std() > 0.02)
