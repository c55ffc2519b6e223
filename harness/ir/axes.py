"""Axes that may count from the end.

A signature's axis counts from the start, so that it can index and slice. An exporter asks for it as the case
wrote it, since a runtime can be wrong for one spelling alone.
"""

from harness.ir.types import Tensor


class _FromEnd(int):
    written: int


def from_start(axis: int, rank: int) -> int:
    if axis >= 0:
        return axis
    decoded = _FromEnd(axis + rank)
    decoded.written = axis
    return decoded


def as_written(axis: int) -> int:
    """Undoes `from_start`. Arithmetic on an axis gives a plain number, which stays as it is."""
    return axis.written if isinstance(axis, _FromEnd) else axis


def distinct_as_written(axes: Tensor, rank: int) -> tuple[int, ...]:
    """A list of axes in its own order. One that is repeated keeps its first spelling."""
    spellings: dict[int, int] = {}
    for axis in axes.values.ravel().tolist():
        spellings.setdefault(axis % rank, axis)
    return tuple(spellings.values())
