"""Finds whether an output is wrong only where its values come from padding."""

import contextlib
from collections.abc import Sequence

import numpy as np

from harness.diagnosis.matching import as_numbers, choice_bits
from harness.diagnosis.ranking import CONVINCING_BITS
from harness.ir import Array, Case, InvalidGraph
from harness.ir.ops import signatures
from harness.reference import Interpreter, LoopLimit, Machine

_FAR = 200  # beyond the data, so that hardly any result that reads the padding stays as it was


class _Marking(Machine):
    def __init__(self, sign: int) -> None:
        super().__init__()
        self._sign = sign

    def pad(self, values: Array, amounts: Sequence[Sequence[int]], fill: float) -> Array:
        size = np.abs(values[np.isfinite(values)]).max(initial=0)
        return super().pad(values, amounts, self._sign * (size + _FAR))


def is_in_padding(case: Case, position: int, wrong: Array) -> bool:
    """`wrong` is flat. It is false if errors in random places could well have kept to the padding too."""
    used = (signatures().get(op.type) for op in case.graphs[0].operations)
    if not any(each and (each.has("window") or each.has("paddings")) for each in used):
        return False
    with contextlib.suppress(InvalidGraph, LoopLimit):
        sound, high, low = (
            as_numbers(Interpreter(machine).run(case.job())[position].values)
            for machine in (Machine(), _Marking(1), _Marking(-1))
        )
        reached = (sound != high) | (sound != low)
        if reached.size == wrong.size and reached[wrong].all():
            count = int(wrong.sum())
            return choice_bits(wrong.size, count) - choice_bits(int(reached.sum()), count) >= CONVINCING_BITS
    return False
