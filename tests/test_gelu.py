"""GELU has only a signature, a kernel, an export, an import and a spec. All else follows from its traits."""

import math
import re

import numpy as np
import pytest

from harness import api
from harness.backends.nnapi.modes import obstacle
from harness.dsl.auto import derive
from harness.faults import KINDS
from harness.formats.cases import write_cases
from harness.formats.tflite import lower
from harness.formats.tflite.reader import read_network
from harness.generator.graphs import random_graph
from harness.ir import OPERATION_CODES
from harness.ir.signature import BF16, F32, U8
from harness.judge import Profile, compare
from harness.judge.tolerance import Tolerance, tolerance_for
from harness.reference.answers import with_reference_outputs
from scripts import fault_coverage
from tests.support.cli import ROOT
from tests.support.generators import random_case
from tests.support.graphs import compute, entry, result, single, tensor

SPEC = ROOT / "specs" / "gelu.mod.py"
FAULTS = {
    "requantize-truncates",
    "zero-point-ignored",
    "wraps-instead-of-saturating",
    "hidden-fp16",
    "fusion-bug",
    "stale-output",
}


@pytest.fixture(scope="module")
def cases():
    return {case.name: case for case in api.load(SPEC)}


@pytest.fixture(scope="module")
def tflite():
    with api.open_device("tflite") as device:
        yield device


def gelu(values, approximate, kind=F32):
    return with_reference_outputs(single("GELU", [tensor(kind, values), approximate], result(kind)))


@pytest.mark.parametrize(
    ("approximate", "wanted"),
    [(False, [-0.00404969, -0.15865525, 0, 0.84134475]), (True, [-0.00363739, -0.15880801, 0, 0.84119199])],
)
def test_known_values(approximate, wanted):
    np.testing.assert_allclose(compute(gelu([-3, -1, 0, 1], approximate))[0], wanted, atol=1e-7)
    assert compute(gelu([math.inf, -50], approximate))[0].tolist() == [math.inf, 0]
    assert compute(gelu(np.empty((0, 2)), approximate))[0].shape == (0, 2)


@pytest.mark.parametrize("approximate", [False, True])
def test_tflites_kernel_agrees_in_this_form_and_not_in_the_other(tflite, approximate):
    ramp = np.linspace(-8, 8, 1001)
    outputs = tflite.run(gelu(ramp, approximate)).outputs
    assert compare(gelu(ramp, approximate), outputs).passed
    assert not compare(gelu(ramp, not approximate), outputs).passed


def test_tflites_kernel_agrees_on_the_spec_and_on_random_graphs(tflite, cases):
    drawn = [with_reference_outputs(random_case("GELU", seed)) for seed in range(80)]
    passed = set()
    for case in (*cases.values(), *drawn):
        judgement, kind = tflite.check(case), case.outputs[0].type.kind
        if judgement.status == "pass":
            passed.add(kind.label)
        else:
            assert judgement.message.startswith(f"a limit of the target: TFLite has no {kind.label} ")
    assert passed == {"float32", "float16", "uint8", "int8", "int16"}


@pytest.mark.parametrize("name", ["gelu_exact_float32", "gelu_tanh_float32", "gelu_tanh_int8"])
def test_a_tflite_file_gives_it_back(cases, name):
    network = read_network(lower(cases[name].graphs).content)
    ((operation,),) = (layer.operations for layer in network.layers)
    assert (operation.type, network.operands[operation.inputs[1]].array()) == ("GELU", "tanh" in name)


def test_it_is_fuzzed_in_both_forms():
    forms = set()
    for number in range(0, 3000, 3):  # those that may go beyond NNAPI
        if len(forms) == 2:
            break
        main = random_graph(0, number, 3, "float32").graphs[0]
        forms |= {bool(main.operands[op.inputs[1]].array()) for op in main.operations if op.type == "GELU"}
    assert forms == {False, True}


def test_it_gets_the_faults_of_an_activation_and_its_spec_catches_each(cases):
    assert {name for name, kind in KINDS.items() if "GELU" in kind.operations} == FAULTS
    caught = fault_coverage.caught(list(cases.values()), [Profile.STRICT])[Profile.STRICT]
    assert {fault.name for fault in caught if fault.operation == "GELU"} == FAULTS


def test_it_gets_the_tolerance_of_a_rounded_function(cases):
    assert tolerance_for(cases["gelu_exact_float32"], F32, Profile.STRICT) == Tolerance(1e-5, 5 * 2**-23)
    assert tolerance_for(cases["gelu_exact_uint8"], U8, Profile.STRICT) == Tolerance(1, bias=0.4)
    assert tolerance_for(gelu([1], False, BF16), BF16, Profile.STRICT).rtol == 5 * 2**-7
    (override,) = entry("{tolerances: [{operation: GELU, atol: 3, reason: a table}]}").overrides
    assert tolerance_for(cases["gelu_exact_uint8"], U8, Profile.CTS, 0, [override]).atol == 3


def test_nnapi_is_never_sent_it(cases):
    assert {obstacle(case.job(), 1000008, 1000008) for case in cases.values()} == {
        "NNAPI has no operation GELU"
    }


def test_its_case_file_is_of_version_3(cases, tmp_path):
    write_cases(cases.values(), tmp_path / "a.cases.json")
    assert "GELU" not in OPERATION_CODES
    assert '"format_version":3' in (tmp_path / "a.cases.json").read_text()


def test_the_guide_shows_its_code_as_it_is():
    guide = (ROOT / "docs" / "contributing.md").read_text()
    snippets = re.findall(r"<!-- from (\S+) -->\n```py\n(.*?)```", guide, re.DOTALL)
    assert len(snippets) == 5
    assert all(snippet in (ROOT / path).read_text() for path, snippet in snippets)


def test_it_gets_its_other_forms(cases):
    forms = {case.name.partition("_auto_")[2] for case in derive(cases["gelu_exact_float32"])}
    assert forms >= {"relaxed", "float16", "quant8", "quant8_signed"}
