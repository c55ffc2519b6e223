import pytest
from msgspec.structs import replace

from harness import api
from harness.dsl import load_spec
from harness.dsl.writer import spec_text
from harness.formats.cases import write_cases
from harness.generator.graphs import random_graph
from harness.ir.signature import F32
from harness.reference.answers import with_reference_outputs
from tests.support.cli import harness, run, write_spec
from tests.support.features import feature_cases
from tests.support.generators import generators, random_case
from tests.support.graphs import expected, single, tensor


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


@pytest.mark.parametrize("form", ["float32", "quant8_signed"])
def test_ten_operations_reduce_to_the_faulty_one(tmp_path, form):
    graphs = (random_graph(3, number, 10, form) for number in range(200))
    big, small = reduce_first_failure(tmp_path, "pool-divisor-counts-padding", graphs)
    assert (len(operations(big)), operations(small)) == (10, ["AVERAGE_POOL_2D"])
    assert size(small) <= 12
    again = run(tmp_path, "small/reduced.mod.py", "small/reduced.cases.json", "--device", "d,tflite")
    assert sorted((result["device"], result["status"]) for result in again.results) == [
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
