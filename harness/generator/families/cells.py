"""What LSTMs and RNNs share."""

from harness.generator.families.parts import absent, disputed
from harness.generator.typed import TypedDraw
from harness.ir import DataType, Operand


def batches(d: TypedDraw) -> int:
    return d.number("batch", (1,), (2, 3, 4))


def size(d: TypedDraw, role: str) -> int:
    """A count at, below or above the width of a vector."""
    return d.number(role, (8, 16), (1,), (2, 3), (4,), (5, 7, 9, 12), extreme=[(33, 64)])


def matrix(d: TypedDraw, kind: DataType, rows: int, columns: int) -> Operand:
    """Weights that keep a signal at about its size, so that it neither fades nor saturates over time."""
    return d.tensor(kind, (rows, columns), 1.5 / columns**0.5, d.lifetime())


def vector(d: TypedDraw, kind: DataType, length: int) -> Operand:
    return d.tensor(kind, [length], 1, d.lifetime())


def state(d: TypedDraw, rows: int, columns: int, reach: float) -> Operand:
    return d.tensor(d.form.kind, (rows, columns), d.among("state", {"any": reach, "zero": 0.0}))


def sequence(d: TypedDraw) -> tuple[Operand, int, bool]:
    """An input, its number of batches, and whether it is time-major."""
    steps, rows, time_major = d.number("steps", (2, 3, 5), (1,)), batches(d), d.flag("time-major")
    shape = (steps, rows) if time_major else (rows, steps)
    return d.tensor(d.form.kind, (*shape, size(d, "inputs")), 2), rows, time_major


def auxiliary(d: TypedDraw, x: Operand, parallel_width: int = 0) -> tuple[Operand, bool]:
    """An auxiliary input, which may be omitted, and whether it has weights of its own."""
    linking = d.choose("linking", "none", "parallel", "cross")
    if linking == "none":
        return absent(x.type.kind), False
    # Except in a parallel LSTM, AOSP's runtime takes the input's width for the auxiliary input's too.
    width = (d.pick(0, *disputed(d, parallel_width)) if linking == "parallel" else 0) or x.type.shape[2]
    return d.tensor(x.type.kind, (*x.type.shape[:2], width), 2), linking == "cross"
