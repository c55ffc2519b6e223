"""The `tflite` backend, through the real interpreter."""

import pickle
import sys

import numpy as np
import pytest
from msgspec.structs import replace

from harness.backends import Ending
from harness.backends.registry import create_backend
from harness.backends.tflite import TFLiteBackend, packages
from harness.errors import ConfigError, DeviceError
from harness.formats.tflite import lower, serialize
from harness.ir import Case, Graph, Lifetime, Operand, Operation
from harness.ir.signature import F16, F32, I8, I32, PER_CHANNEL, U8
from harness.ir.types import DataType
from harness.judge import Phase
from tests.support.graphs import constant, entry, result, single, tensor, typed

SQUARE = np.array([[1, 2], [3, 6]]).reshape(1, 2, 2, 1)
NO_ACTIVATION = constant(DataType.INT32, 0)


@pytest.fixture(scope="module")
def backend():
    with create_backend(entry("backend: tflite")) as opened:
        yield opened


def run(backend, operation, inputs, output):
    return backend.run(single(operation, inputs, output).job())


def values(outcome):
    assert outcome.ending is Ending.COMPUTED, outcome.message
    return outcome.outputs[0].squeeze().tolist()


def tile_then_add(tiled_shape, times):
    """Tiles [1, 2] by a number that the graph computes, and adds four ones."""
    operands = (
        tensor(I32, [times]),
        constant(I32, [0]),
        NO_ACTIVATION,
        Operand("multiples", typed(I32, [1]), Lifetime.TEMPORARY),
        tensor(F32, [1, 2]),
        Operand("tiled", typed(F32, tiled_shape), Lifetime.TEMPORARY),
        constant(F32, np.ones(4)),
        result(F32, [4]),
    )
    operations = (
        Operation("ADD", (0, 1, 2), (3,)),
        Operation("TILE", (4, 3), (5,)),
        Operation("ADD", (5, 6, 2), (7,)),
    )
    return Case("case", (Graph(operands, operations, (0, 4), (7,)),)).job()


def test_says_what_it_is(backend):
    identity = backend.identity
    assert (identity.backend, identity.type, identity.simulated) == ("tflite", "cpu", False)
    assert identity.details["package"] in ("ai-edge-litert", "tflite-runtime")
    assert identity.details["version"][0].isdigit()


def test_can_be_sent_to_a_worker_before_it_is_opened():
    with pickle.loads(pickle.dumps(TFLiteBackend(entry("backend: tflite")))) as copy:
        assert values(run(copy, "MAXIMUM", [tensor(I32, [1, 5]), tensor(I32, [3])], result(I32))) == [3, 5]


def test_refuses_an_unknown_key():
    with pytest.raises(ConfigError, match='unknown key "threads"'):
        TFLiteBackend(entry("{backend: tflite, threads: 2}"))


def test_a_plain_operation_needs_no_helper_and_is_timed(backend):
    outcome = run(backend, "ADD", [tensor(F32, [1, -4]), tensor(F32, [2]), 1], result(F32))
    assert values(outcome) == [3, 0]
    assert (outcome.helper_operations, outcome.computed_as) == ((), "")
    assert outcome.compile_seconds > 0
    assert outcome.execute_seconds > 0


def test_no_delegate_takes_part(backend):
    case = single("ADD", [tensor(F32, [1, 2]), tensor(F32, [3, 4]), 0], result(F32))
    interpreter = backend._runtime._prepare(serialize(lower(case.graphs).model), [])
    assert [node["op_name"] for node in interpreter._get_ops_details()] == ["ADD"]


@pytest.mark.parametrize("kind", [F32, U8, I8])
def test_padding_does_not_count_in_a_mean(backend, kind):
    scale = 1.0 * kind.is_quantized
    x = tensor(kind, SQUARE * 2, scale)
    outcome = run(backend, "AVERAGE_POOL_2D", [x, 1, 0, 1, 0, 1, 1, 2, 2, 0], result(kind, (), scale))
    assert values(outcome) == [[2, 3], [4, 6]]
    assert (outcome.helper_operations, outcome.computed_as) == (("SLICE", "CONCATENATION"), "")


@pytest.mark.parametrize("kind", [F32, I8])
def test_padding_never_wins_a_maximum(backend, kind):
    scale = 1.0 * kind.is_quantized
    x = tensor(kind, SQUARE - 10, scale)
    outcome = run(backend, "MAX_POOL_2D", [x, 1, 0, 1, 0, 1, 1, 2, 2, 0], result(kind, (), scale))
    assert values(outcome) == [[-9, -8], [-7, -4]]


def test_maximum_rescales(backend):
    a, b = tensor(U8, [10, 30], 1.0, 0), tensor(U8, [140, 140], 0.5, 100)
    outcome = run(backend, "MAXIMUM", [a, b], result(U8, (), 2.0, 5))
    assert values(outcome) == [15, 20]
    assert outcome.helper_operations == ("QUANTIZE",)


def test_maximum_saturates_where_scales_are_far_apart(backend):
    x = tensor(I8, [-100, 0, 3, 127], 1.0)
    assert values(run(backend, "MAXIMUM", [x, x], result(I8, (), 1e-9))) == [-128, 0, 127, 127]


@pytest.mark.parametrize("given", [tensor, constant])
def test_an_int8_filter_keeps_its_zero_point_and_its_type(backend, given):
    x = tensor(I8, np.reshape([1, -2], (1, 1, 2, 1)), 1.0)
    weights = given(I8, np.full((1, 1, 1, 1), 127), 1.0, -128)
    outcome = run(backend, "CONV_2D", [x, weights, given(I32, [5], 1.0), 2, 1, 1, 0], result(I8, (), 5.0))
    assert (values(outcome), outcome.computed_as) == ([52, -101], "")


def test_float16_is_marked_as_computed_in_float32(backend):
    outcome = run(backend, "ADD", [tensor(F16, [1.5, 2]), constant(F16, [0.25]), 0], result(F16))
    assert (values(outcome), outcome.outputs[0].dtype) == ([1.75, 2.25], np.float16)
    assert (outcome.computed_as, outcome.helper_operations) == ("float32", ("CAST",))


def test_uint8_with_a_per_channel_filter_is_marked_as_computed_in_int8(backend):
    x = tensor(U8, np.full((1, 1, 1, 1), 210), 1.0, 200)
    weights = constant(PER_CHANNEL, np.reshape([3, -3], (2, 1, 1, 1)), axis=0, scales=[1.0, 2.0])
    inputs = [x, weights, constant(I32, [0, 0]), 2, 1, 1, 0]
    outcome = run(backend, "CONV_2D", inputs, result(U8, (), 1.0, 128))
    assert (values(outcome), outcome.outputs[0].dtype) == ([158, 68], np.uint8)
    assert (outcome.computed_as, outcome.helper_operations) == ("int8", ("QUANTIZE",))


def test_outputs_can_be_empty(backend):
    tiled = run(backend, "TILE", [tensor(F32, [[1, 2]]), tensor(I32, [0, 2])], result(F32))
    no_images = tensor(F32, np.empty((0, 3, 4, 4)))
    pooled = run(backend, "MAX_POOL_2D", [no_images, 2, 2, 2, 2, 2, 0, True], result(F32))
    assert [outcome.outputs[0].shape for outcome in (tiled, pooled)] == [(0, 4), (0, 3, 2, 2)]


def test_a_shape_can_depend_on_computed_values(backend):
    assert values(backend.run(tile_then_add([4], times=2))) == [2, 3, 2, 3]


def test_an_undeclared_shape_is_not_taken_for_an_empty_one(backend):
    outcome = backend.run(tile_then_add([0], times=2))
    assert outcome.ending is Ending.INEXPRESSIBLE
    assert "ADD reads a tensor whose shape is only known at run time" in outcome.message


def test_an_invalid_graph_is_our_refusal_not_the_targets(backend):
    outcome = run(backend, "ADD", [tensor(F32, [1, 2]), tensor(F32, [1, 2, 3]), 0], result(F32))
    assert outcome.ending is Ending.INEXPRESSIBLE
    assert "a limit of the harness's converter" in outcome.message
    assert "does not broadcast" in outcome.message


def test_further_input_sets_share_one_interpreter(backend, monkeypatch):
    job = single("MAXIMUM", [tensor(I32, [1]), constant(I32, [3])], result(I32)).job()
    prepare, prepared = backend._runtime._prepare, []
    monkeypatch.setattr(backend._runtime, "_prepare", lambda *given: prepared.append(1) or prepare(*given))
    outcome = backend.run(replace(job, more_inputs=((np.int32(7).tobytes(),),)))
    assert (outcome.outputs[0].tolist(), outcome.more_outputs[0][0].tolist(), prepared) == ([3], [7], [1])


def test_a_refusal_at_prepare_is_the_targets(backend):
    # NNAPI holds a bias scale to a millionth of itself, and TFLite to a fiftieth of the output's.
    one = tensor(U8, np.ones((1, 1, 1, 1)), 1.0)
    inputs = [one, one, constant(I32, [0], 1.0000005), 2, 1, 1, 0]
    outcome = run(backend, "CONV_2D", inputs, result(U8, (), 1e-6))
    assert (outcome.ending, outcome.phase) == (Ending.DECLINED, Phase.COMPILE)
    assert "a limit of the target" in outcome.message
    assert "failed to prepare" in outcome.message


def test_a_failure_at_invoke_is_an_error(backend):
    outcome = backend.run(tile_then_add([4], times=3))
    assert (outcome.ending, outcome.phase) == (Ending.ERROR, Phase.EXECUTE)
    assert "not broadcastable" in outcome.message


def test_a_missing_package_says_what_to_install(monkeypatch):
    monkeypatch.delenv("HARNESS_TFLITE_PACKAGE", raising=False)
    for package in ("ai_edge_litert", "tflite_runtime"):
        monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(DeviceError, match="not installed; run: pip install ai-edge-litert"):
        TFLiteBackend(entry("backend: tflite")).open()


def test_a_package_that_fails_in_use_says_what_to_install(monkeypatch):
    def broken(**_):
        raise SystemError("built for another NumPy")

    package = TFLiteBackend(entry("backend: tflite")).open().details["package"]
    monkeypatch.setattr(f"{packages.module_of(package)}.interpreter.Interpreter", broken)
    with pytest.raises(DeviceError, match=r"cannot be used \(built for another NumPy\); run: pip install"):
        TFLiteBackend(entry("backend: tflite")).open()
