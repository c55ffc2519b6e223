"""Every lowering, run by the real interpreter, beside the reference.

NPU_HARNESS_SEEDS sets how many random graphs each operation gets. Run with `-s` for the table.
"""

import itertools
import math
import os
import re
from collections import Counter

import numpy as np
import pytest
from msgspec.structs import replace

from harness import api
from harness.api import Status
from harness.formats.tflite import Inexpressible, NotInTFLite, lower, serialize
from harness.formats.tflite.exporter import lowerings
from harness.ir import OPERATION_CODES, Case, DataType, Graph, Lifetime, Operand, Operation
from harness.ir.ops import signatures
from harness.ir.signature import BOOL8, F16, F32, I8, I16, I32, PER_CHANNEL, U8
from harness.reference.answers import with_reference_outputs
from tests.support.generators import generators, random_case
from tests.support.graphs import constant, general, omitted, result, single, tensor, typed

SEEDS = range(int(os.environ.get("NPU_HARNESS_SEEDS", "20")))
NO_COUNTERPART = {
    "BOX_WITH_NMS_LIMIT",
    "GENERATE_PROPOSALS",
    "HEATMAP_MAX_KEYPOINT",
    "ROI_ALIGN",
    "ROI_POOLING",
}
COMPARISONS = ("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL")
# The types of the first input in which an operation may be wrong, and in at most what share of those cases.
# docs/conversion.md gives the cause of each. No other form may ever be wrong.
DIFFERING = {
    **dict.fromkeys(COMPARISONS, ((U8, I8), 0.1)),
    "GELU": ((I16,), 1),  # tests/test_gelu.py bounds the error
    "RESIZE_BILINEAR": ((I8,), 0.2),
    "INSTANCE_NORMALIZATION": ((F16,), 0.1),
    "RNN": ((F16,), 0.1),
    "DETECTION_POSTPROCESSING": ((F16, F32), 0.1),
    "HASHTABLE_LOOKUP": ((I32,), 0.25),
    "QUANTIZED_16BIT_LSTM": ((U8,), 0.2),
}
# The operations that TFLite computes in float16 only through a substitute type.
REFUSED_AS_FLOAT16 = re.compile("LSTM|RNN|SVDF|DETECTION_POSTPROCESSING|LSH_PROJECTION|RANDOM_MULTINOMIAL")
# In float16, these take their variance in float32.
WIDENED_VARIANCE = re.compile("(INSTANCE|LAYER|RMS|GROUP)_NORMALIZATION")


@pytest.fixture(scope="module")
def tflite():
    with api.open_device("tflite") as device:
        yield device


@pytest.fixture(scope="module")
def judged(tflite):
    """Each operation's random cases, with their judgements."""
    cases = {
        name: [with_reference_outputs(random_case(name, seed)) for seed in SEEDS] for name in generators()
    }
    return {name: [(case, tflite.check(case)) for case in each] for name, each in cases.items()}


def kinds(case):
    return {operand.type.kind for operand in case.graphs[0].operands}


def is_wrong(judgement):
    return judgement.status not in (Status.PASS, Status.UNSUPPORTED)


def runtimes_differ(case):
    """AOSP's QUANTIZED_LSTM drops the biases without layer normalisation, and clips in another scale."""
    graph = case.graphs[0]
    if graph.operations[0].type != "QUANTIZED_LSTM":
        return False
    normalized, projected, projection_clip = (graph.operands[i] for i in (21, 16, 25))
    return not normalized.data or bool(projected.data and projection_clip.array())


def assert_passes(tflite, case):
    judgement = tflite.check(with_reference_outputs(case))
    assert judgement.status is Status.PASS, judgement.message


def test_only_operations_without_a_counterpart_lack_a_lowering():
    assert signatures().keys() - lowerings().keys() == NO_COUNTERPART


def test_the_lowering_is_general(judged):
    total = Counter()
    for name, cases in judged.items():
        counts = Counter("wrong" if is_wrong(j) else j.status.value for _, j in cases)
        total += counts
        if counts["pass"] < len(cases):
            print(name, dict(counts))
    print("All", dict(total))
    assert total["pass"] >= 0.9 * total.total()
    assert total["wrong"] <= 0.01 * total.total()


@pytest.mark.parametrize("name", sorted(generators().keys() - NO_COUNTERPART))
def test_an_operation_agrees_with_the_reference(judged, name):
    types, share = DIFFERING.get(name, ((), 0))
    excused = []
    for case, judgement in judged[name]:
        main = case.graphs[0]
        if judgement.status is Status.UNSUPPORTED:
            assert judgement.message.startswith("a limit of the target: TFLite"), judgement.message
            assert "refused the model" not in judgement.message
        elif types and main.operands[main.operations[0].inputs[0]].type.kind in types:
            assert judgement.status in (Status.PASS, Status.FAIL), judgement.message
            excused.append(judgement.status)
        elif runtimes_differ(case):
            assert judgement.status in (Status.PASS, Status.FAIL), judgement.message
        else:
            assert judgement.status is Status.PASS, judgement.message
    assert excused.count(Status.FAIL) <= math.ceil(share * len(excused))
    passed = [case for case, judgement in judged[name] if judgement.status is Status.PASS]
    # Most of QUANTIZED_LSTM's forms are ones on which the runtimes differ.
    assert len(passed) >= (1 if name == "QUANTIZED_LSTM" else len(SEEDS) / 3)


@pytest.mark.parametrize("name", sorted(generators().keys() - NO_COUNTERPART))
def test_a_model_keeps_its_type_and_computes_its_own_result(judged, name):
    for case, judgement in judged[name]:
        try:
            lowered = lower(case.graphs)
        except NotInTFLite:
            lacks_float16 = F16 in kinds(case) and REFUSED_AS_FLOAT16.search(name)
            needs_substitute = lacks_float16 or kinds(case) >= {U8, PER_CHANNEL}
            assert needs_substitute or judgement.status is Status.UNSUPPORTED  # the test above counts those
        else:
            main = lowered.model.subgraphs[0]
            written = {slot.type.kind for slot in main.slots}
            # TFLite has no quantised kernel for most of what NNAPI lacks, and the result says so.
            dequantized = name not in OPERATION_CODES and lowered.computed_as == "float32"
            widened = F16 in kinds(case) and WIDENED_VARIANCE.match(name)
            assert written <= kinds(case) | {I32, BOOL8} | ({F32} if dequantized or widened else set())
            assert not all(node.helper for node in main.nodes)
            assert {i for node in main.nodes for i in node.outputs} >= set(main.outputs)
            assert serialize(lowered.model)[4:8] == b"TFL3"


def test_a_quantised_lstm_runs_with_constant_weights(tflite):
    fed, passed = (0, 18, 19), 0
    for seed in range(20):
        graph = random_case("QUANTIZED_LSTM", seed).graphs[0]
        operands = tuple(
            replace(x, lifetime=Lifetime.CONSTANT) if i in graph.inputs and i not in fed else x
            for i, x in enumerate(graph.operands)
        )
        case = Case("case", (replace(graph, operands=operands, inputs=fed),))
        if not runtimes_differ(case):
            assert_passes(tflite, case)
            passed += 1
    assert passed


def test_a_projection_can_be_much_wider_than_its_cell(tflite):
    rng, units, size, absent = np.random.default_rng(0), 2, 300, omitted(F32)

    def drawn(count, *shape):
        return [tensor(F32, rng.uniform(-0.3, 0.3, shape)) for _ in range(count)]

    weights = [*drawn(4, units, 3), *drawn(4, units, size), *[absent] * 3, *drawn(4, units)]
    rest = [*drawn(1, size, units), absent, *drawn(1, 4, size), *drawn(1, 4, units), 4, 0.0, 0.0]
    outputs = [replace(result(F32), ignored=True), *[result(F32)] * 3]
    assert_passes(tflite, single("LSTM", [*drawn(1, 4, 3), *weights, *rest], outputs))


@pytest.mark.parametrize("link", ["none", "parallel", "cross"])
def test_a_bidirectional_lstm_with_cells_of_one_size(tflite, link):
    """Random cells seldom have one size, and only then can TFLite's own operator be used."""
    rng, absent = np.random.default_rng(0), omitted(F32)

    def drawn(count, *shape):
        return [tensor(F32, rng.uniform(-1, 1, shape)) for _ in range(count)]

    def cell():
        return [*drawn(4, 4, 3), *drawn(4, 4, 4), *drawn(7, 4), absent, absent]

    aux = [absent] if link == "none" else drawn(1, 2, 2, 3)
    aux += drawn(8, 4, 3) if link == "cross" else [absent] * 8
    tensors = [*drawn(1, 2, 2, 3), *cell(), *cell(), *drawn(4, 2, 4), *aux]
    for activation, merge, time_major in itertools.product((0, 4), (False, True), (False, True)):
        inputs = [*tensors, activation, 0.0, 0.0, merge, time_major, *[absent] * 8]
        assert_passes(tflite, single("BIDIRECTIONAL_SEQUENCE_LSTM", inputs, [result(F32)] * (6 - merge)))


def empty(kind, *shape):
    return tensor(kind, np.empty(shape), 1.0 * kind.is_quantized)


def counting(kind, *shape):
    return tensor(kind, np.arange(np.prod(shape)).reshape(shape) % 3, 1.0 * kind.is_quantized)


@pytest.mark.parametrize(
    ("name", "inputs", "outputs"),
    [
        ("SOFTMAX", [empty(F32, 0, 3), 1.0], [result(F32)]),
        ("DEQUANTIZE", [empty(U8, 0, 3)], [result(F32)]),
        ("REVERSE", [empty(F32, 2, 0), constant(I32, [0])], [result(F32)]),
        ("TRANSPOSE", [empty(F32, 0, 3), constant(I32, [1, 0])], [result(F32)]),
        ("CHANNEL_SHUFFLE", [empty(F32, 0, 4), 2, 1], [result(F32)]),
        ("MEAN", [counting(U8, 2, 3, 3, 2), constant(I32, [1, 2, 1, 2, -2]), 1], [result(U8, (), 1.0)]),
        ("TOPK_V2", [counting(F32, 1, 1, 1, 1, 1, 2, 6), 3], [result(F32), result(I32)]),
        ("LOG_SOFTMAX", [counting(F32, 2, 1, 1, 1, 1, 2, 2), 2.0, 0], [result(F32)]),
        ("LESS", [tensor(U8, [1, 2, 3], 4.0), tensor(U8, [4], 2.0)], [result(BOOL8)]),
        ("DIV", [tensor(I32, [7, -7, 5]), tensor(I32, [2, 2, 0]), 0], [result(I32)]),
        ("CAST", [tensor(F32, [-3, 7.9, 300])], [result(U8, (), 1.0)]),
        ("RSQRT", [tensor(I8, [-4, 0, 4], 1.0)], [result(I8, (), 0.01)]),
    ],
)
def test_forms_that_would_stop_or_mislead_the_plain_operator(tflite, name, inputs, outputs):
    assert_passes(tflite, single(name, inputs, outputs))


@pytest.mark.parametrize("activation", [1, 2, 3])
def test_an_integer_quotient_keeps_its_activation(tflite, activation):
    inputs = [tensor(I32, [70, -70, 9]), tensor(I32, [2, 2, 3]), activation]
    assert_passes(tflite, general(single("DIV", inputs, result(I32))))


def graph(operands, *operations):
    def having(lifetime):
        return tuple(i for i, x in enumerate(operands) if x.lifetime is lifetime)

    steps = tuple(Operation(*operation) for operation in operations)
    return Graph(tuple(operands), steps, having(Lifetime.INPUT), having(Lifetime.OUTPUT))


def argument(kind, *shape):
    return Operand("", typed(kind, shape), Lifetime.INPUT)


def subgraph(number):
    return Operand("", typed(DataType.SUBGRAPH), Lifetime.SUBGRAPH, graph=number)


def scalar(value):
    return constant(DataType.INT32, value)


@pytest.mark.parametrize("kind", [F32, F16, I32])
@pytest.mark.parametrize("condition", [True, False])
def test_if_takes_the_branch_that_its_input_names(tflite, kind, condition):
    operands = [tensor(BOOL8, [condition]), subgraph(1), subgraph(2), tensor(kind, [3, 5]), result(kind)]
    branch = [argument(kind, 2), argument(kind, 2), scalar(0), result(kind)]
    branches = (graph(branch, (name, (0, 1, 2), (3,))) for name in ("ADD", "MUL"))
    assert_passes(tflite, Case("case", (graph(operands, ("IF", (0, 1, 2, 3, 3), (4,))), *branches)))


def loop(times, name, parameters):
    """Applies an operation to two copies of x, `times` times. The parameters follow the copies."""
    state = [argument(F32, 0), argument(I32, 1), argument(I32, 1)]
    main = [subgraph(1), subgraph(2), tensor(F32, [1, 2]), constant(I32, [0]), tensor(I32, [times])]
    condition = graph([*state, result(BOOL8, [1])], ("LESS", (1, 2), (3,)))
    doubled = Operand("", typed(F32, [0]), Lifetime.TEMPORARY)
    body = graph(
        [*state, result(F32, [0]), result(I32, [1]), constant(I32, [1]), scalar(0), doubled, *parameters],
        ("CONCATENATION", (0, 0, 6), (7,)),
        (name, (7, *range(8, 8 + len(parameters))), (3,)),
        ("ADD", (1, 5, 6), (4,)),
    )
    return Case("case", (graph([*main, result(F32)], ("WHILE", (0, 1, 2, 3, 4), (5,))), condition, body))


@pytest.mark.parametrize("times", [0, 1, 3])
def test_a_loop_can_grow_its_state(tflite, times):
    assert_passes(tflite, loop(times, "NEG", []))


def test_a_growing_loop_refuses_a_lowering_that_holds_for_one_shape():
    with pytest.raises(Inexpressible, match="for one shape, which WHILE changes"):
        lower(loop(3, "CHANNEL_SHUFFLE", [scalar(2), scalar(0)]).graphs)


def test_a_recurrent_state_leaves_its_input_as_it_was(tflite):
    weights = constant(F32, [[1.0]])
    operands = [tensor(F32, [[2]]), weights, constant(F32, [1]), tensor(F32, [[5]]), scalar(0)]
    outputs = [result(F32) for _ in range(3)]
    steps = ("RNN", (0, 1, 1, 2, 3, 4), (5, 6)), ("NEG", (3,), (7,))
    outcome = tflite.run(Case("case", (graph([*operands, *outputs], *steps),)))
    assert [output.item() for output in outcome.outputs] == [8, 8, -5]
