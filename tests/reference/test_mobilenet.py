"""The benchmark's network, on a small image."""

import numpy as np
import pytest

from benchmarks.mobilenet import side_by_side
from benchmarks.mobilenet_graph import mobilenet_v2
from harness.backends.tflite.packages import find_package
from harness.ir.signature import I8, U8
from harness.reference.activations import activations


@pytest.mark.parametrize("kind", [U8, I8])
def test_every_layer_is_alive_and_tflite_agrees(kind):
    case = mobilenet_v2(kind, size=64)
    values, layers = activations(case), case.graphs[0].operations
    assert len(layers) == 64
    for layer in layers:
        counts = np.unique(values[layer.outputs[0]], return_counts=True)[1]
        assert len(counts) > 20
        assert counts.max() < 0.8 * counts.sum()
    assert side_by_side(case, find_package(), turns=1)[2] <= 1
