"""TFLite agrees with the reference at the extremes: empty axes, many axes, and far-off quantisations."""

import pytest
from msgspec.structs import replace

from harness.backends import Ending
from harness.backends.tflite import TFLiteBackend
from harness.ir import float32
from harness.judge import compare
from harness.reference.answers import with_reference_outputs
from tests.support.generators import Draw, random_case
from tests.support.graphs import entry


class Extreme(Draw):
    most_axes = 7

    def tensor(self, kind, shape, *others):
        empty = len(shape) > 1 and self.chance(0.06)
        return super().tensor(kind, (0, *shape[1:]) if empty else shape, *others)

    def type(self, kind, reach):
        declared = super().type(kind, reach)
        if not kind.is_quantized:
            return declared
        return replace(declared, zero_point=self.pick(0, *kind.bounds, *[declared.zero_point] * 3))


class FarApart(Extreme):
    def type(self, kind, reach):
        declared = super().type(kind, reach)
        far = kind.is_quantized and self.chance(0.2)
        return replace(declared, scale=float32(10 ** self.real(-12, 9))) if far else declared


@pytest.mark.parametrize("operation", ["ADD", "AVERAGE_POOL_2D", "CONV_2D", "MAXIMUM", "MAX_POOL_2D", "TILE"])
def test_agrees_with_the_reference(operation):
    draws = FarApart if operation == "MAXIMUM" else Extreme
    cases = [with_reference_outputs(random_case(operation, seed, draws)) for seed in range(100)]
    assert any(0 in case.outputs[0].type.shape for case in cases)
    with TFLiteBackend(entry("backend: tflite")) as backend:
        for seed, case in enumerate(cases):
            outcome = backend.run(case.job())
            assert outcome.ending is Ending.COMPUTED, f"seed {seed}: {outcome.message}"
            comparison = compare(case, outcome.outputs)
            assert comparison.passed, f"seed {seed}: {comparison.message}"
