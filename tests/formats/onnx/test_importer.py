"""Imported nodes on the reference, beside ONNX Runtime's CPU.

NPU_HARNESS_SEEDS sets how many random nodes each operator gets.
"""

import os

import numpy as np
import pytest

from harness.formats.onnx.writer import export
from tests.support.onnx_draws import DRAWS, random_node
from tests.support.onnx_nodes import computed, run

pytest.importorskip("onnx")
pytest.importorskip("onnxruntime")

SEEDS = range(int(os.environ.get("NPU_HARNESS_SEEDS", "20")))


def assert_close(node, found, expected):
    for x, y in zip(found, expected, strict=True):
        assert (x.dtype, x.shape) == (y.dtype, y.shape), node
        tolerance = {"float32": 1e-4, "float16": 4e-3}.get(y.dtype.name, 0)
        steps = int(node.operator == "QLinearConv")  # runtimes round a rescaled sum in different ways
        np.testing.assert_allclose(
            np.float64(x), np.float64(y), tolerance, tolerance + steps, err_msg=str(node)
        )


@pytest.mark.parametrize("operator", sorted(DRAWS))
def test_a_node_gives_what_onnx_runtime_gives_and_so_does_its_export(operator):
    for seed in SEEDS:
        node = random_node(operator, seed)
        expected = node.expected()
        job, _ = node.imported(expected)
        assert_close(node, computed(job), expected)
        if seed % 4 == 0 and all(y.size for y in expected):
            model = export(job)
            assert_close(node, model.as_declared(run(model.content, model.inputs)), expected)
