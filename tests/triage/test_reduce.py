import contextlib

import pytest
from msgspec.structs import replace

from harness import api
from harness.dsl import load_spec
from harness.dsl.writer import spec_text
from harness.formats.cases import write_cases
from harness.generator.graphs import random_graph
from harness.ir import InvalidGraph
from harness.ir.signature import F32, I32, U8
from harness.reference.answers import with_reference_outputs
from harness.triage.simplifying import simpler_attributes
from harness.triage.sites import is_defined
from tests.support.cli import harness, run, write_spec
from tests.support.features import feature_cases
from tests.support.generators import Draw, generators, random_case
from tests.support.graphs import expected, general, result, single, tensor


def operations(case):
    return [op.type for op in case.graphs[0].operations]


def size(case):
    return sum(x.type.size for x in case.graphs[0].operands if x.type.kind.is_tensor)


def reduce_first_failure(folder, fault, cases):
    (folder / "devices.yaml").write_text(f"devices: {{d: {{backend: reference, faults: [{fault}]}}}}")
    with api.open_device("d", folder / "devices.yaml") as device:
        case = next(case for case in cases if device.check(case).status == "fail")
    write_cases([case, replace(case, name="other")], folder / "big.cases.json")
    done = harness(
        "reduce", "big.cases.json", "--case", case.name, "--device", "d", "--out", "small", cwd=folder
    )
    assert done.returncode == 0, done.stderr
    return case, api.load(folder / "small" / "reduced.cases.json")[0]


@pytest.mark.parametrize("form", ["float32", "int8"])
def test_ten_operations_reduce_to_the_faulty_one(tmp_path, form):
    graphs = (random_graph(3, number, 10, form) for number in range(1000))
    big, small = reduce_first_failure(tmp_path, "pool-divisor-counts-padding@AVERAGE_POOL_2D", graphs)
    assert (len(operations(big)), operations(small)) == (10, ["AVERAGE_POOL_2D"])
    assert size(small) <= 12
    assert small.bounded
    again = run(tmp_path, "small/reduced.mod.py", "small/reduced.cases.json", "--device", "d,tflite")
    assert sorted((each["device"], each["status"]) for each in again.results) == [
        *[("d", "fail")] * 2,
        *[("tflite", "pass")] * 2,
    ]
    assert (tmp_path / "small" / "tflite" / "model.tflite").read_bytes()[4:8] == b"TFL3"


def test_a_fault_of_a_pair_reduces_to_the_pair(tmp_path):
    _, small = reduce_first_failure(
        tmp_path, "fusion-bug", (random_graph(3, n, 6, "float32") for n in range(200))
    )
    assert len(operations(small)) == 2


def test_a_stale_output_keeps_the_two_input_sets_that_show_it(tmp_path):
    a, b = (single("NEG", [tensor(F32, [n, n])], expected(F32, [-n, -n])) for n in (1, 2))
    _, small = reduce_first_failure(tmp_path, "stale-output", [a.followed_by([b, a])])
    assert (len(small.each_set()), size(small)) == (2, 2)


@pytest.mark.parametrize(
    ("flags", "message"),
    [([], "there is no failure to reduce"), (["--case", "b"], 'holds 0 cases named "b"')],
)
def test_nothing_to_reduce_is_exit_2(tmp_path, flags, message):
    spec = write_spec(tmp_path / "a.mod.py")
    done = harness("reduce", spec, "--device", "reference", "--out", tmp_path / "out", *flags)
    assert done.returncode == 2
    assert message in done.stderr


def meaning(case):
    """All that a driver or the judge sees, whatever the operands' names and order."""

    def operand(graph, index):
        x = graph.operands[index]
        called = x.graph and whole(case.graphs[x.graph])
        return x.type, x.lifetime, x.ignored, None if x.ignored else x.data, called

    def whole(graph):
        steps = [(op.type, [operand(graph, i) for i in op.inputs + op.outputs]) for op in graph.operations]
        return steps, [operand(graph, i) for i in graph.inputs + graph.outputs]

    return whole(case.graphs[0]), case.relaxed, case.expect_failure, case.multinomial_tolerance


def test_a_written_spec_means_what_its_case_did(tmp_path):
    odd = single("ABS", [tensor(F32, [float("-inf"), 1e-7])], expected(F32, [float("inf"), 1e-7]))
    main = odd.graphs[0]
    hostile = replace(
        odd,
        graphs=(replace(main, operands=tuple(replace(x, name='"); import os #') for x in main.operands)),),
    )
    for case in [
        hostile,
        *feature_cases(),
        *(with_reference_outputs(random_case(name, 1)) for name in generators()),
    ]:
        (tmp_path / "a.mod.py").write_text(spec_text(case, "Two\nlines"))
        (loaded,) = load_spec(tmp_path / "a.mod.py")
        assert meaning(loaded) == meaning(case), operations(case)


def reduced(folder, fault, case):
    small = reduce_first_failure(folder, fault, [with_reference_outputs(case)])[1]
    main = small.graphs[0]
    return [main.operands[i] for i in main.operations[0].inputs]


def test_attributes_shrink_but_for_the_one_that_the_fault_needs(tmp_path):
    image = tensor(U8, Draw(0).rng.integers(0, 256, (1, 3, 11, 12)), 0.5, 77)
    weights, bias = tensor(U8, Draw(1).rng.integers(0, 256, (2, 3, 3, 3)), 0.5, 99), tensor(I32, [9, 5], 0.25)
    attributes = [2, 1, 1, 2, 2, 3, 1, True, 2, 2]  # paddings, strides, RELU, NCHW and dilations
    case = single("CONV_2D", [image, weights, bias, *attributes], result(U8, (), 99, 31))
    image, weights, bias, *scalars = reduced(tmp_path, "pad-with-zero", case)
    left, right, top, bottom, *others = (x.array().item() for x in scalars)
    assert (left + right + top + bottom, others) == (1, [1, 1, 0, False, 1, 1])
    assert (weights.type.size, weights.type.zero_point, image.type.zero_point) == (2, 128, 128)
    assert weights.lifetime.is_constant
    assert bias.lifetime.is_constant


def test_axes_of_one_element_and_optional_operands_go(tmp_path):
    x, scale, bias = (Draw(n).tensor(F32, shape) for n, shape in enumerate([(2, 3, 2, 6), (6,), (6,)]))
    case = general(single("LAYER_NORMALIZATION", [x, scale, bias, 3, 1e-5], result(F32)))
    x, scale, _, axis, _ = reduced(tmp_path, "hidden-fp16", case)
    assert (len(x.type.shape), axis.array().item(), scale.data) == (1, 0, None)


@pytest.mark.parametrize(
    ("name", "inputs", "defined"),
    [
        ("POW", ([2, 3], [0.5, -1]), True),
        ("POW", ([-2, 0], [3, 2]), True),
        ("POW", ([-2, 1], [0.5, 2]), False),
        ("POW", ([0, 1], [0, 2]), False),
        ("SQRT", ([0, 1],), True),
        ("LOG", ([0, 1],), False),
        ("FLOOR_MOD", ([0, 1], [1, -2]), True),
        ("FLOOR_MOD", ([1, 1], [1, 0]), False),
    ],
)
def test_a_smaller_case_must_stay_where_its_operation_is_defined(name, inputs, defined):
    case = general(single(name, [tensor(F32, each) for each in inputs], result(F32, [2])))
    assert is_defined(case) is defined


def test_a_reduced_case_keeps_its_divisor_from_zero(tmp_path):
    operands = [tensor(F32, [1.1234567, 2.7654321]), tensor(F32, [3.3, 7.7])]
    case = with_reference_outputs(general(single("FLOOR_MOD", operands, result(F32, [2]))))
    _, small = reduce_first_failure(tmp_path, "hidden-fp16", [case])
    assert is_defined(small)
    main = small.graphs[0]
    assert main.operands[main.operations[0].inputs[1]].array().all()


def test_a_transposed_convolution_must_declare_the_shape_that_it_gives():
    cases = (random_case("TRANSPOSE_CONV_2D", seed) for seed in range(200))
    case = next(case for case in cases if len(case.graphs[0].operations[0].inputs) == 9)
    candidates = []
    for make in simpler_attributes(case):
        with contextlib.suppress(InvalidGraph):
            candidates.append(make())

    def declared(case):
        main = case.graphs[0]
        return tuple(main.operands[main.operations[0].inputs[3]].array())

    assert is_defined(case)
    assert {is_defined(each) for each in candidates if declared(each) != each.outputs[0].type.shape} == {
        False
    }
