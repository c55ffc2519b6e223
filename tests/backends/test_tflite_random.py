"""TFLite agrees with the reference at the extremes: empty axes, many axes, and far-off quantisations."""

import contextlib
from itertools import starmap

import pytest
from msgspec.structs import replace

from harness.backends import Ending
from harness.backends.tflite import TFLiteBackend
from harness.ir import InvalidGraph, Lifetime, float32
from harness.ir.signature import QUANT8
from harness.judge import compare
from harness.reference.answers import with_main, with_reference_outputs
from tests.support.generators import Draw, random_case
from tests.support.graphs import entry


class SevenAxes(Draw):
    most_axes = 7


def extreme_case(operation, seed):
    """Operands that share a quantisation still do."""
    case, draw, changed = random_case(operation, seed, SevenAxes), Draw(seed), {}
    main = case.graphs[0]
    rank = max(len(x.type.shape) for x in main.operands)
    is_empty = rank > 1 and draw.chance(0.08)
    data = main.operations[0].inputs[: 2 if operation in ("ADD", "MAXIMUM") else 1]

    def extreme(index, x):
        t = x.type
        if t.kind in QUANT8:
            is_far = operation == "MAXIMUM" and draw.chance(0.2)
            scale = float32(10 ** draw.real(-12, 9)) if is_far else t.scale
            zero_point = draw.pick(0, *t.kind.bounds, *[t.zero_point] * 3)
            scale, zero_point = changed.setdefault((t.scale, t.zero_point), (scale, zero_point))
            x = replace(x, type=replace(t, scale=scale, zero_point=zero_point))
        if is_empty and index in data and len(t.shape) == rank and x.lifetime is Lifetime.INPUT:
            return replace(x, type=x.type.with_shape((0, *t.shape[1:])), data=None)
        return x

    return with_main(case, replace(main, operands=tuple(starmap(extreme, enumerate(main.operands)))))


@pytest.mark.parametrize("operation", ["ADD", "AVERAGE_POOL_2D", "CONV_2D", "MAXIMUM", "MAX_POOL_2D", "TILE"])
def test_agrees_with_the_reference(operation):
    cases = {}
    for seed in range(100):
        with contextlib.suppress(InvalidGraph):  # an empty input may not broadcast with a constant
            cases[seed] = with_reference_outputs(extreme_case(operation, seed))
    assert len(cases) > 90
    assert any(0 in case.outputs[0].type.shape for case in cases.values())
    with TFLiteBackend(entry("backend: tflite")) as backend:
        for seed, case in cases.items():
            outcome = backend.run(case.job())
            assert outcome.ending is Ending.COMPUTED, f"seed {seed}: {outcome.message}"
            comparison = compare(case, outcome.outputs)
            assert comparison.passed, f"seed {seed}: {comparison.message}"
