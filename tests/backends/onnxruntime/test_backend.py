"""The `onnxruntime` backend on ONNX Runtime's own CPU provider."""

from importlib.util import find_spec

import numpy as np
import pytest

from harness import api
from harness.ir import DataType
from harness.ir.signature import F32
from tests.support.cli import Finished, harness, run, write_spec
from tests.support.graphs import expected, single, tensor

needs_onnx = pytest.mark.skipif(not find_spec("onnxruntime"), reason="it needs the extra `onnx`")


@pytest.mark.parametrize(("device", "extra"), [("onnxruntime", "onnx"), ("qnn-htp", "qnn")])
def test_without_its_extra_a_device_says_what_to_install(tmp_path, device, extra):
    hidden = "import sys; sys.modules.update(onnx=None, onnxruntime=None, onnxruntime_qnn=None)"
    (tmp_path / "sitecustomize.py").write_text(hidden)
    done = run(
        tmp_path, write_spec(tmp_path / "a.mod.py"), "--device", device, env={"PYTHONPATH": str(tmp_path)}
    )
    assert done.code == 3 and f'pip install ".[{extra}]"' in " ".join(done.stderr.split())


@needs_onnx
def test_telemetry_is_off_before_the_library_loads_whatever_the_environment_says(tmp_path):
    spy = (
        "import os, sys\n"
        "def note(event, arguments):\n"
        "    if event == 'import' and arguments[0].startswith('onnxruntime'):\n"
        f"        print(os.environ['ORT_DISABLE_TELEMETRY'], file=open({str(tmp_path / 'seen')!r}, 'a'))\n"
        "sys.addaudithook(note)\n"
    )
    (tmp_path / "sitecustomize.py").write_text(spy)
    env = {"ORT_DISABLE_TELEMETRY": "0", "PYTHONPATH": str(tmp_path)}
    done = run(tmp_path, write_spec(tmp_path / "a.mod.py"), "--device", "onnxruntime", env=env)
    assert done.statuses == {"pass": 1}
    assert set((tmp_path / "seen").read_text().split()) == {"1"}


@needs_onnx
def test_it_says_where_a_quantised_case_was_computed_in_float(tmp_path):
    names = {"functions_tanh_float32": "", "functions_tanh_uint8": "float32", "conv_2d_valid_quant8": ""}
    cases = [case for case in api.load(select="TANH or CONV_2D") if case.name in names]
    with api.open_device("onnxruntime") as device:
        outcomes = {case.name: device.run(case) for case in cases}
    assert {name: outcome.computed_as for name, outcome in outcomes.items()} == names


@needs_onnx
def test_a_wrong_answer_on_the_cpu_provider_is_a_failure(tmp_path):
    done = run(tmp_path, write_spec(tmp_path / "a.mod.py", expected=(5, 99)), "--device", "onnxruntime")
    assert (done.code, done.statuses) == (1, {"fail": 1})


@needs_onnx
def test_a_type_that_numpy_lacks_is_passed_in_and_out():
    kind = DataType.TENSOR_BFLOAT16
    with api.open_device("onnxruntime") as device:
        widened = device.check(single("CAST", [tensor(kind, [-1, 2.5])], expected(F32, np.array([-1, 2.5]))))
        narrowed = device.check(single("CAST", [tensor(F32, [-1, 2.5])], expected(kind, [-1, 2.5])))
    assert (widened.status, narrowed.status) == ("pass", "pass")


@needs_onnx
@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        ("provider: cpuu", 3, 'has no provider "cpuu"; did you mean "cpu"?'),
        ("provider: abacus", 3, 'a plug-in needs "provider_library"'),
        ("provider: mine, provider_library: a.mod.py", 3, "cannot load the provider mine from"),
        ("provider_option: {a: b}", 2, '"provider_options"'),
        ("provider_options: [a]", 2, "provider_options"),
    ],
)
def test_a_wrong_entry_is_named(tmp_path, options, code, message):
    config = f"d: {{backend: onnxruntime, {options}}}"
    done = run(tmp_path, write_spec(tmp_path / "a.mod.py"), "--device", "d", config=config)
    assert done.code == code and message in " ".join(done.stderr.split())


@needs_onnx
def test_fuzzing_finds_nothing(tmp_path):
    done = harness("fuzz", "--device", "onnxruntime", "--seed", 1, "--count", 40, "--out", tmp_path / "fuzz")
    statuses = Finished(done.returncode, done.stdout, done.stderr, tmp_path / "fuzz").statuses
    assert done.returncode == 0 and statuses.total() == 40
    assert statuses["pass"] >= 36  # ONNX has no counterpart of a few operations
