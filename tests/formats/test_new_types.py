"""Each type that NNAPI lacks, on seeded random operations, against TFLite's and ONNX Runtime's kernels."""

from importlib.util import find_spec

import numpy as np
import pytest

from harness.backends import Ending
from harness.backends.registry import create_backend
from harness.formats.tflite import lower
from harness.formats.tflite.builder import NotInTFLite
from harness.ir import InvalidGraph
from harness.ir.ops import signatures
from harness.ir.ops.arithmetic import Binary, FusedArithmetic
from harness.ir.ops.conversion import Cast
from harness.ir.ops.elementwise import Unary
from harness.ir.signature import BOOL8, F32, I4, I8, I16, I32, I64, U8, U16
from harness.judge import compare
from harness.reference.answers import with_reference_outputs
from tests.reference.test_weights import ACTIVATIONS, LAYERS, WEIGHTS, layer
from tests.support.generators import generators
from tests.support.graphs import blockwise, constant, entry, general, result, single, tensor
from tests.support.typed import typed_cases

DRAWN = [name for name, each in generators().items() if I16 in each.kinds and name not in ("IF", "WHILE")]
WEIGHTED = [name for name in DRAWN if signatures()[name].weights_input == 1]
# DENSIFY's parameters stay int32, and PAD_V2's value is a scalar whose type goes with the data's.
INTEGRAL = [name for name in DRAWN if I64 in signatures()[name].kinds and name not in ("DENSIFY", "PAD_V2")]
# TFLite rounds the running product to the output's scale at each factor, which can lose most of it.
IMPRECISE = {("tflite", "REDUCE_PROD")}

# form: (operations, cases of each, how many of the operations TFLite and ONNX Runtime must compute)
FORMS = {
    "float32": (DRAWN, 2, 80, 80),
    "quant8_signed": (DRAWN, 1, 60, 80),
    "quant16_signed": (DRAWN, 2, 55, 80),
    "quant16": (DRAWN, 1, 0, 80),
    "int64": (INTEGRAL, 2, 35, 35),
    "quant8_signed_w4": (WEIGHTED, 4, 4, 6),
    "quant16_w4": (WEIGHTED, 4, 0, 6),
    "w8": (WEIGHTED, 4, 7, 7),
    "w8-per-channel": (WEIGHTED, 4, 6, 7),
    "w4": (WEIGHTED, 4, 4, 7),
    "w4-per-channel": (WEIGHTED, 4, 4, 7),
    "w4-blocks": (WEIGHTED, 4, 1, 7),
}


@pytest.fixture(scope="module", params=["tflite", "onnxruntime"])
def witness(request):
    if request.param == "onnxruntime" and not find_spec("onnxruntime"):
        pytest.skip("it needs the extra `onnx`")
    backend = create_backend(entry(f"{{backend: {request.param}}}", request.param))
    with backend:
        yield backend


def agrees(witness, case):
    """Whether it was computed. It must be right if so, and otherwise have been refused beforehand."""
    outcome = witness.run(case.job())
    if outcome.ending is not Ending.COMPUTED:
        assert outcome.ending in (Ending.DECLINED, Ending.INEXPRESSIBLE), (case.name, outcome.message)
        assert outcome.message.startswith("a limit of"), (case.name, outcome.message)
        return False
    assert compare(case, outcome.outputs).message == "", case.name
    return True


@pytest.mark.parametrize("form", FORMS)
def test_random_operations(witness, form):
    operations, count, *least = FORMS[form]
    computed = {
        operation
        for operation in operations
        if (witness.identity.backend, operation) not in IMPRECISE
        for case in typed_cases(operation, form, count)
        if agrees(witness, case)
    }
    assert len(computed) >= least[witness.identity.backend == "onnxruntime"]


def test_every_pairing_of_activations_and_weights(witness):
    cases = [general(layer(op, kind, form)[0]) for op in LAYERS for kind in ACTIVATIONS for form in WEIGHTS]
    computed = sum(agrees(witness, with_reference_outputs(case)) for case in cases)
    assert computed >= (len(cases) if witness.identity.backend == "onnxruntime" else 20)


@pytest.mark.parametrize(("kind", "scale"), [(F32, 0), (I64, 0), (I8, 0.5), (I16, 0.5)])
def test_scalars(witness, kind, scale):
    two, row, out = tensor(kind, 2, scale), tensor(kind, [5, 3], scale), result(kind, (), scale)
    for operation, inputs in [
        ("ADD", [two, two, 0]),
        ("MUL", [row, two, 0]),
        ("PACK", [0, two, two]),
        ("REDUCE_MAX", [row, constant(I32, [0]), False]),
        ("GATHER", [row, 0, tensor(I64, 1)]),
        ("RESHAPE", [tensor(kind, [[2]], scale), constant(I32, np.empty(0))]),
        ("SQUEEZE", [tensor(kind, [[2]], scale), constant(I32, [0, 1])]),
    ]:
        assert agrees(witness, with_reference_outputs(general(single(operation, inputs, out, operation))))


def dense(x, weights, bias):
    return single("FULLY_CONNECTED", [x, weights, bias, 0], result(x.type.kind, (), x.type.scale))


ONES, NO_BIAS = tensor(F32, np.ones((1, 64))), constant(F32, [0, 0])
NIBBLES = constant(I4, np.arange(128).reshape(2, 64) % 15 - 7)


def test_weights_in_blocks(witness):
    rows = constant(I4, np.arange(256).reshape(4, 64) % 15 - 7)  # TFLite needs four
    case = dense(ONES, blockwise(rows, [1, 32], [0.5, 2, 1, 4] * 2, [0] * 8), constant(F32, [0] * 4))
    assert agrees(witness, with_reference_outputs(general(case)))


@pytest.mark.parametrize(
    ("case", "reason"),
    [
        (dense(ONES, blockwise(NIBBLES, [1, 32], [0.1] * 4, [0] * 4), NO_BIAS), "in float16"),
        (dense(ONES, blockwise(NIBBLES, [1, 32], [1] * 4, [1] * 4), NO_BIAS), "no zero point"),
        (
            dense(tensor(U8, [[1]], 1), constant(I8, [[1]], 1), constant(I32, [0], 1)),
            "uint8 with int8 weights",
        ),
        (single("RELU", [tensor(U16, [1], 1)], result(U16, (), 1)), "no uint16 activations"),
        (single("NEG", [tensor(I8, [1], 1)], result(I8, (), 1)), "no int8 form of NEG"),
    ],
)
def test_what_tflite_lacks_is_refused_with_the_reason(case, reason):
    with pytest.raises(NotInTFLite, match=reason):
        lower(general(case).graphs)


@pytest.mark.parametrize(("kind", "scale"), [(F32, 0), (U8, 2), (I8, 2), (I16, 2**-12)])
def test_a_scalar_stays_one_through_every_elementwise_operation(witness, kind, scale):
    x, computed = tensor(kind, 2, scale), 0
    for name, signature in signatures().items():
        for inputs in (
            ([x], [x, x], [x, x, 0]) if issubclass(signature, Unary | Binary | FusedArithmetic | Cast) else ()
        ):
            for out in (result(kind, (), scale), result(BOOL8, ()), result(U8, (), 1)):
                try:
                    case = with_reference_outputs(general(single(name, inputs, out, name)))
                except InvalidGraph:
                    continue
                computed += agrees(witness, case)
    assert computed >= 15


def test_int16_is_compared_at_a_scale_on_which_tflite_would_abort(witness):
    x, y = tensor(I16, [1, 2, 300], 1), tensor(I16, [1, 3, 300], 1)
    assert agrees(witness, with_reference_outputs(general(single("EQUAL", [x, y], result(BOOL8, ())))))
