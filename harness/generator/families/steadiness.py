"""Keeps out cases whose decisions lie near a threshold, where correct devices would choose other boxes."""

import numpy as np
from msgspec.structs import replace

from harness.generator.draw import Draw, holding
from harness.generator.families.parts import disputed
from harness.ir import Case, InvalidGraph, Operand
from harness.reference.answers import with_main, with_reference_outputs

_TRIALS = 6
_TENSOR_NOISE = 2**-10  # a step of float16
_THRESHOLD_NOISE = 2**-7
_LEAP = 0.05  # of a result's largest magnitude


def steady(d: Draw, case: Case) -> Case:
    """Raises `InvalidGraph` if a little noise in its floats makes a result leap."""
    if disputed(d, "near a threshold"):
        return case
    main, expected = case.graphs[0], with_reference_outputs(case).outputs
    for _ in range(_TRIALS):
        noisy = replace(main, operands=tuple(_noisy(d, x) for x in main.operands))
        if not all(map(_is_near, expected, with_reference_outputs(with_main(case, noisy)).outputs)):
            raise InvalidGraph("a decision is near its threshold")
    return case


def _noisy(d: Draw, x: Operand) -> Operand:
    if not x.data or x.type.kind.dtype.kind != "f":
        return x
    noise = np.sign(d.rng.uniform(-1, 1, x.type.shape)) * (
        _TENSOR_NOISE if x.type.shape else _THRESHOLD_NOISE
    )
    return replace(x, data=holding(x.type, x.array() * (1 + noise)).data)


def _is_near(expected: Operand, actual: Operand) -> bool:
    if expected.type != actual.type or expected.type.kind.is_integer:
        return expected == actual
    want, got = (y.array().astype(np.float64) - y.type.zero_point for y in (expected, actual))
    return bool(np.all(np.abs(got - want) <= _LEAP * np.abs(want).max(initial=0)))
