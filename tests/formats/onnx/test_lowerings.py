"""Every lowering, run by ONNX Runtime's CPU, beside the reference.

NPU_HARNESS_SEEDS sets how many random graphs each operation gets.
"""

import os
from collections import Counter

import numpy as np
import pytest

from harness.api import Status
from harness.formats.onnx.exporter import lowerings
from harness.formats.onnx.writer import export
from harness.generator.families import detection
from harness.generator.families.regions import coordinates
from harness.ir.ops import signatures
from harness.ir.signature import F16, F32, I8, I32, U8
from harness.reference.answers import with_reference_outputs
from tests.support.generators import generators, random_case, scalar
from tests.support.graphs import compute, constant, expected, result, single, tensor

onnx = pytest.importorskip("onnx")
pytest.importorskip("onnxruntime")

SEEDS = range(int(os.environ.get("NPU_HARNESS_SEEDS", "20")))
NO_COUNTERPART = {"LSH_PROJECTION", "QUANTIZED_16BIT_LSTM", "QUANTIZED_LSTM"}
# The types of the first input in which an operation may be wrong, and in at most what share of its cases.
# docs/conversion.md gives the cause of each. No other form may ever be wrong.
DIFFERING = {
    "BIDIRECTIONAL_SEQUENCE_RNN": ((F16,), 0.05),
    "DETECTION_POSTPROCESSING": ((F32,), 0.05),
    "GENERATE_PROPOSALS": ((F16,), 0.05),
    "INSTANCE_NORMALIZATION": ((F16,), 0.05),
    "REDUCE_SUM": ((F16,), 0.05),
    "ROI_ALIGN": ((F16, F32), 0.25),  # a test below bounds the error
}
# The model is valid, and the CPU provider finds only as it runs that it lacks this form.
NO_KERNEL = "MLFloat16 data type is not supported with ScatterND"


def first_input(case):
    main = case.graphs[0]
    return main.operands[main.operations[0].inputs[0]]


def test_every_operation_has_a_lowering():
    assert lowerings().keys() == signatures().keys()


@pytest.mark.parametrize("name", sorted(generators().keys() - NO_COUNTERPART))
def test_an_operation_passes_the_checker_and_agrees_with_the_reference(device, monkeypatch, name):
    monkeypatch.setattr(detection, "_STABLE_SORT", 0)  # no equal scores, whose order is a true difference
    types, share = DIFFERING.get(name, ((), 0))
    counts = Counter()
    for seed in SEEDS:
        case = with_reference_outputs(random_case(name, seed))
        judgement = device.check(case)
        counts[judgement.status] += 1
        if judgement.status is Status.UNSUPPORTED and name == "SCATTER_ND":
            assert "MLFloat16 data type is not supported" in judgement.message  # with a reduction
            continue
        if judgement.status is Status.UNSUPPORTED:
            assert name in ("BOX_WITH_NMS_LIMIT", "WHILE"), f"seed {seed}: {judgement.message}"
            assert judgement.message.startswith("a limit of the target: ONNX's")
            continue
        onnx.checker.check_model(export(case.job()).content, full_check=True)
        if judgement.status is Status.ERROR:
            assert NO_KERNEL in judgement.message, f"seed {seed}: {judgement.message}"
            continue
        allowed = (Status.PASS, Status.FAIL) if first_input(case).type.kind in types else (Status.PASS,)
        assert judgement.status in allowed, f"seed {seed}: {judgement.message}"
    assert counts[Status.FAIL] <= share * len(SEEDS)
    assert counts[Status.PASS] >= len(SEEDS) / 4


@pytest.mark.parametrize("name", sorted(NO_COUNTERPART))
def test_an_operation_that_onnx_lacks_is_its_limit(device, name):
    judgement = device.check(with_reference_outputs(random_case(name, 0)))
    assert judgement.status is Status.UNSUPPORTED
    assert judgement.message.startswith("a limit of the target: ONNX has no")


def test_roi_align_differs_only_as_far_as_rounding_moves_a_sample(device):
    cases = [random_case("ROI_ALIGN", seed) for seed in range(100)]
    floats = [case for case in cases if first_input(case).type.kind.is_float]
    assert floats
    for case in floats:
        image = first_input(case).array()
        # A position is below 16, and neighbours differ by up to twice the greatest value, along two axes.
        bound = 16 * np.finfo(image.dtype).eps * 4 * float(np.abs(image).max())
        np.testing.assert_allclose(device.run(case).outputs[0], compute(case)[0], rtol=0, atol=bound)


@pytest.mark.parametrize("kind", [F32, F16, U8, I8])
@pytest.mark.parametrize(("samples", "mean"), [((1, 1), 100), ((0, 1), 60), ((1, 0), 90), ((0, 0), 50)])
def test_roi_align_adapts_its_samples_along_each_axis_alone(device, kind, samples, mean):
    """One sample falls on the middle pixel of an axis. Adaptive ones are two, halfway to its neighbours."""
    scale = float(kind.is_quantized)
    image = tensor(kind, np.add.outer([0, 80, 0], [0, 20, 0]).reshape(1, 3, 3, 1), scale)
    region = [coordinates(kind, [[0, 0, 2, 2]]), tensor(I32, [0]), 1, 1, scalar(kind, 1), scalar(kind, 1)]
    case = single("ROI_ALIGN", [image, *region, *samples, False], result(kind, (), scale))
    assert device.run(case).outputs[0].tolist() == [[[[mean]]]]


@pytest.mark.parametrize(
    ("name", "inputs", "outputs"),
    [
        ("DIV", [tensor(I32, [7, -7, 5]), tensor(I32, [2, 2, 0]), 0], [expected(I32, [3, -4, 0])]),
        ("CAST", [tensor(F32, [-3, 7.9, 300])], [expected(U8, [0, 7, 255], 1.0)]),
        ("RSQRT", [tensor(I8, [-4, 0, 4], 1.0)], [expected(I8, [127, 127, 50], 0.01)]),
        ("TOPK_V2", [tensor(F32, [5, 1, 5]), 2], [expected(F32, [5, 5]), expected(I32, [2, 0])]),
        (
            "MIRROR_PAD",
            [tensor(F32, [1, 2, 3]), constant(I32, [[2, 0]]), 1],
            [expected(F32, [2, 1, 1, 2, 3])],
        ),
        (
            "STRIDED_SLICE",
            [tensor(F32, [1, 2, 3]), *(constant(I32, [n]) for n in (2, 0, -1)), 0, 1, 0],
            [expected(F32, [3, 2, 1])],
        ),
        (
            "L2_POOL_2D",
            [tensor(F32, [[[[1], [7]]]]), 0, 1, 0, 0, 1, 1, 2, 1, 0],
            [expected(F32, [[[[5], [7]]]])],
        ),
    ],
)
def test_forms_that_the_plain_operator_would_get_wrong(device, name, inputs, outputs):
    found = device.run(single(name, inputs, outputs)).outputs
    assert len(found) == len(outputs)
    for values, output in zip(found, outputs, strict=True):
        np.testing.assert_allclose(values, output.array(), rtol=1e-6)
