"""Arm's converter and reference model, as `tosa`."""

import re
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest

from harness import api
from harness.ir.signature import F16, F32, I8, I16, I32, U8
from harness.reference.answers import with_reference_outputs
from harness.results.baselines import read_baseline
from tests.support.cli import ROOT, Finished, harness, run, write_spec
from tests.support.graphs import constant, general, result, single, tensor

needs_tosa = pytest.mark.skipif(not find_spec("tosa_tools"), reason="it needs the extra `tosa`")

SPECS = ROOT / "tests/data/known_faults/tosa"
BASELINE = ROOT / "tests/data/tosa.baseline"
FAULTS = sorted(path.name.removesuffix(".mod.py") for path in SPECS.glob("*.mod.py"))
# The status of each fault that gives no outputs to compare, and some of its message.
WITHOUT_OUTPUTS = {
    "bidirectional-lstm": ("crash", "tosa-converter-for-tflite was killed by SIGSEGV"),
    "blockwise-weights": ("crash", "tosa-converter-for-tflite was killed by SIGSEGV"),
    "constant-fill": ("crash", "tosa-converter-for-tflite was killed by SIGSEGV"),
    "fed-mirror-pad": ("error", "bad optional access"),
    "fully-connected-rows": ("crash", "DenseTypedElementsAttrStorage"),
    "gelu-negative": ("error", "its result is unpredictable: OpPow: x is less than 0"),
    "int16-grouped": ("error", "scale32 is not allowed with 48-bit input"),
    "leaky-relu-negative": ("error", "multiplier should >= 0"),
    "matmul-broadcast": ("fail", "has shape [2, 1, 1, 1]"),
    "matmul-ranks": ("fail", "has shape [1, 2, 1]"),
    "reduce-repeated-axis": ("error", "SmallVector unable to grow"),
    "softmax-long-axis": ("error", "shift value 32 is out of valid range"),
    "strided-slice-begin": ("error", "tosa-opt failed on what tosa-converter-for-tflite wrote"),
    "sum-overflow": ("error", "exceeds INT32_MAX"),
}
FIXED = "Is it fixed? Then docs/known-faults.md and tests/data/tosa.baseline are out of date."


@pytest.fixture(scope="module")
def tosa():
    with api.open_device("tosa") as device:
        yield device


def test_without_the_extra_the_error_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "tosa_tools", None)
    with pytest.raises(api.DeviceError, match=re.escape('pip install ".[tosa]"')), api.open_device("tosa"):
        pass


def test_each_known_fault_passes_on_the_cpu(tmp_path):
    done = run(tmp_path, SPECS, "--device", "reference,tflite", "--tolerance", "strict")
    assert (done.code, done.statuses) == (0, {"pass": 2 * len(FAULTS)})


def test_the_page_has_each_fault_and_each_failure_in_the_baseline_has_its_cause():
    page = (ROOT / "docs/known-faults.md").read_text().split("\n## Arm")[1].split("\n## ")[0]
    assert sorted(re.findall(r"^### `(\S+)`", page, re.MULTILINE)) == FAULTS
    failures = [entry for entry in read_baseline(BASELINE).entries if entry.status != "unsupported"]
    assert failures
    for entry in failures:
        assert entry.reason.partition(":")[0] in {*FAULTS, "Allowed by TOSA"}, entry.case


@needs_tosa
def test_each_known_fault_is_still_there(tmp_path):
    done = run(tmp_path, SPECS, "--device", "tosa", "--tolerance", "strict", "-j", 1, "--retries", 0)
    assert sorted(each["case"] for each in done.results) == FAULTS
    for each in done.results:
        status, said = WITHOUT_OUTPUTS.get(each["case"], ("fail", "elements wrong"))
        assert each["status"] == status and said in each["message"], f"{each}. {FIXED}"


@needs_tosa
def test_the_script_confirms_each_fault_with_nothing_of_ours():
    script = ROOT / "scripts/known_faults/tosa.py"
    assert not re.search(r"^\s*(import|from) (harness|tests|scripts)", script.read_text(), re.MULTILINE)
    done = subprocess.run([sys.executable, "-I", script], capture_output=True, text=True)
    assert sorted(re.findall(r"^(\S+): still there", done.stdout, re.MULTILINE)) == FAULTS, FIXED
    assert done.returncode == 1


@needs_tosa
def test_a_share_of_the_quick_suite_matches_the_baseline(tmp_path):
    share = "-k", "not sweep", "--shard", "1/16"
    done = run(tmp_path, *share, "--device", "tosa", "--baseline", BASELINE, "-j", 2)
    assert done.code == 0, done.stdout
    assert done.statuses["pass"] > len(done.results) / 2
    assert "vendor's emulator" in done.stdout


@needs_tosa
@pytest.mark.parametrize("name", ["matrices_fully_connected_fed_int8", "pad_v2"])
def test_forms_that_a_careless_lowering_would_spoil_pass(tosa, name):
    cases = list(api.load(select=name))[:3]
    assert {tosa.check(case).status for case in cases} == {"pass"}


@needs_tosa
def test_a_float16_normalisation_is_not_lowered_to_squares_that_overflow(tosa):
    x, scale = tensor(F16, [-300, 300]), constant(F16, [1, 2])
    case = single("RMS_NORMALIZATION", [x, scale, 0, np.float16(0.001)], result(F16, (2,)))
    assert tosa.run(case).outputs[0].tolist() == [-1, 2]


@needs_tosa
@pytest.mark.parametrize("fault", ["constant-fill", "fully-connected-rows"])
def test_a_crash_of_a_tool_costs_one_case(tosa, tmp_path, fault):
    (crashing,), (sound,) = api.load(SPECS / f"{fault}.mod.py"), api.load(write_spec(tmp_path / "a.mod.py"))
    assert [tosa.check(case).status for case in (crashing, sound)] == ["crash", "pass"]


def ones(*shape):
    return tensor(F32, np.ones(shape))


@needs_tosa
@pytest.mark.parametrize(
    ("case", "reason"),
    [
        (single("SOFTMAX", [ones(1, 2), 0.5], result(F32)), "leaves tfl.softmax unconverted"),
        (
            general(single("SOFTMAX", [tensor(I8, [[0]], 1), 1.0], result(I8, (1, 1), 0.5))),
            "TFLite's int8 SOFTMAX always gives the scale 1/256",
        ),
        *(
            (
                general(single(name, [tensor(I16, [0], 1)], result(I16, (1,), 0.5))),
                f"TFLite's int16 {name} always gives the scale 1/32768",
            )
            for name in ("LOGISTIC", "TANH")
        ),
        (single("L2_POOL_2D", [ones(1, 1, 1, 1), 1, 1, 1, 1, 1, 0], result(F32)), "does not take L2_POOL_2D"),
        (single("ARGMAX", [tensor(I32, [[1, 2]]), 1], result(I32)), "outside TOSA 1.0: 'tosa.argmax'"),
        (
            single("GATHER", [ones(1, 2, 2, 1, 2), 4, constant(I32, np.ones((1, 2, 4)))], result(F32)),
            "does not take a tensor of this rank",
        ),
        (
            single("RESIZE_BILINEAR", [ones(1, 1, 32, 1), 2, 1], result(F32)),
            "outside TOSA 1.0: 'tosa.resize' op expect a downscale ratio",
        ),
        (
            single("RESIZE_BILINEAR", [ones(1, 1, 2, 1), 2049, 1], result(F32)),
            "outside TOSA 1.0: 'tosa.resize' op expect all scale numerator",
        ),
    ],
)
def test_a_refusal_is_unsupported_and_says_whose_it_is(tosa, case, reason):
    judgement = tosa.check(with_reference_outputs(case))
    assert judgement.status == "unsupported"
    assert reason in judgement.message


@needs_tosa
def test_uint8_keeps_its_upper_half(tosa):
    case = single("REVERSE", [tensor(U8, [0, 127, 128, 255], 1), constant(I32, [0])], result(U8, (4,), 1))
    np.testing.assert_array_equal(tosa.run(case).outputs[0], np.uint8([255, 128, 127, 0]), strict=True)


@needs_tosa
def test_outputs_that_the_converter_folds_into_an_input_or_one_another_are_found(tosa, tmp_path):
    (tmp_path / "folded.mod.py").write_text("""
x, k = (Input(name, ("TENSOR_FLOAT32", [2])) for name in "xk")
a, b, c, d = (Output(name, ("TENSOR_FLOAT32", [2])) for name in "abcd")
model = Model()
model.IdentifyOutputs(a, b, c, d)
model.Operation("NEG", x).To(d).Operation("ABS", x).To(a).Operation("ABS", x).To(c).Operation("CAST", k).To(b)
Example({x: [-1, 2], k: [5, 6], a: [1, 2], b: [5, 6], c: [1, 2], d: [1, -2]}).DisableLifeTimeVariation()
""")
    (case,) = api.load(tmp_path / "folded.mod.py")
    assert [values.tolist() for values in tosa.run(case).outputs] == [[1, 2], [5, 6], [1, 2], [1, -2]]


@needs_tosa
def test_fuzzing_passes_graphs_and_fails_only_in_operations_with_a_known_fault(tmp_path):
    done = harness("fuzz", "--device", "tosa", "--count", 30, "--out", tmp_path / "out")
    finished = Finished(done.returncode, done.stdout, done.stderr, tmp_path / "out")
    assert len(finished.results) == 30 and finished.statuses["pass"]
    known = {op.type for case in api.load(SPECS) for op in case.graphs[0].operations}
    known |= {"AVERAGE_POOL_2D", "POW", "REDUCE_MAX"}  # the page gives these under another's name
    failures = [each for each in finished.results if each["status"] not in ("pass", "unsupported")]
    assert [each for each in failures if known.isdisjoint(each["operations"])] == []
    assert done.returncode == (1 if failures else 0)


@needs_tosa
def test_reduce_shrinks_the_quantize_fault(tosa, tmp_path):
    flags = "--case", "functions_quantize_float32_int8", "--device", "tosa", "--out", tmp_path / "small"
    done = harness("reduce", ROOT / "specs/functions.mod.py", *flags)
    assert done.returncode == 0, done.stderr
    (small,) = api.load(tmp_path / "small" / "reduced.mod.py")
    assert small.graphs[0].operands[0].array().size == 1
    assert tosa.check(small).status == "fail"
