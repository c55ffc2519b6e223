"""ONNX Runtime's C library in the runner, on this host."""

import platform
import zipfile

import numpy as np
import pytest

from harness import api
from harness.backends import Ending
from harness.backends.onnxruntime.providers import Device, Offer, PlugIn, Provider, choose
from harness.backends.registry import create_backend
from harness.backends.runner import wire
from harness.errors import ConfigError, DeviceError
from harness.ir import DataType
from harness.ir.signature import F32
from tests.support import onnx_files
from tests.support import tflite as cases
from tests.support.cli import ROOT, run
from tests.support.graphs import entry, expected, single, tensor
from tests.support.onnxruntime import (
    ABI,
    altered_library,
    needs_library,
    needs_qnn,
    on_aarch64,
    passing_for,
    real_library,
)
from tests.support.tflite import empty_library, run_cases, statuses

pytestmark = needs_library

CONV = ROOT / "specs/conv_2d.mod.py"
CPU = f"{{backend: onnxruntime, abi: {ABI}}}"


def check(text, *given):
    with create_backend(entry(text)) as backend:
        return [api.judge(case, backend.run(case.job())) for case in given]


def by_case(done, column):
    fields = ("status", "message", "computed_as", "helper_operations")
    return {x["case"]: tuple(map(x.get, fields)) for x in done.results if x["device"] == column}


def test_it_agrees_with_the_python_package(tmp_path):
    specs = [ROOT / f"specs/{name}.mod.py" for name in ("functions", "control_flow", "quantized_lstm")]
    chosen = "TANH or WHILE or QUANTIZED_16BIT_LSTM"
    done = run(tmp_path, *specs, "-k", chosen, "--device", "it,onnxruntime", "-j", 1, config=f"it: {CPU}")
    results = by_case(done, "it")
    assert results == by_case(done, "onnxruntime")
    kinds = {(status, computed_as) for status, _, computed_as, _ in results.values()}
    assert kinds == {("pass", None), ("pass", "float32"), ("unsupported", None)}


def test_a_type_that_numpy_lacks_is_passed_in_and_out():
    kind, values = DataType.TENSOR_BFLOAT16, np.array([-1, 2.5])
    widened = single("CAST", [tensor(kind, values)], expected(F32, values))
    narrowed = single("CAST", [tensor(F32, values)], expected(kind, values))
    assert [each.status for each in check(CPU, widened, narrowed)] == ["pass", "pass"]


@needs_qnn
def test_a_users_model_with_open_extents_is_split_and_described_as_on_the_host(tmp_path):
    split = "net (float[n, 4] x) => (float[n, 4] y) { [a] p = Relu(x) [b] q = Sinh(p) [c] y = Relu(q) }"
    whole = "net (float[n, 4] x) => (float[n, 4] y) { y = Relu(x) }"
    paths = [onnx_files.write(tmp_path, onnx_files.model(x), f"net{len(x)}") for x in (split, whole)]
    config = f"it: {{backend: onnxruntime, provider: qnn, abi: {ABI}, relaxed: true}}"
    done = run(tmp_path, *paths, "--input-shape", "x=3,4", "--device", "it,qnn-htp", "-j", 1, config=config)
    results = by_case(done, "it")
    assert results == by_case(done, "qnn-htp")
    assert {status for status, *_ in results.values()} == {"pass", "fallback"}
    assert any("Sinh at index 1 to the CPU. It computes 2 partitions" in str(x) for x in results.values())


@needs_qnn
def test_a_chip_that_does_not_exist_is_refused():
    keys = f"{{backend: onnxruntime, abi: {ABI}, provider: qnn, provider_options: {{soc_model: snapdragon}}}}"
    with pytest.raises(DeviceError, match="Unrecognized soc_model"):
        check(keys)


def test_a_stale_output_shows():
    (sound,) = check(passing_for("Xnnpack"), cases.maximum_twice())
    (stale,) = check(passing_for("Xnnpack", "stale"), cases.maximum_twice())
    assert (sound.status, stale.status) == ("pass", "fail") and stale.message.startswith("input set 2 of 2")


def test_sets_that_change_a_parameter_get_a_session_each():
    assert check(CPU, cases.add_with_each_activation())[0].status == "pass"


def test_sets_that_are_too_large_for_one_request_go_one_by_one(monkeypatch):
    monkeypatch.setattr(wire, "MAX_PAYLOAD", 1 << 16)
    values = np.arange(1000)
    case = single("MAXIMUM", [tensor(F32, values), tensor(F32, -values)], expected(F32, values))
    assert check(CPU, case.followed_by([case] * 9))[0].status == "pass"


@pytest.mark.parametrize(
    ("fault", "status", "words"),
    [
        ("unwritten", "fail", "never written"),
        ("error", "error", "it took the model, then failed to run it: the test provider overheated"),
        ("die", "crash", "overheated. Then it refused a model that it is known to take"),
        ("abort", "crash", "SIGABRT at execute"),
        ("hang", "timeout", "execute_timeout"),
    ],
)
def test_a_providers_fault_costs_one_case(fault, status, words):
    device = passing_for("Xnnpack", fault, execute_timeout=0.5 if fault == "hang" else 60)
    spoilt, after = check(device, cases.maximum(), cases.add())
    assert (spoilt.status, after.status) == (status, "pass") and words in spoilt.message


def test_what_is_wrong_on_this_hosts_cpu_too_is_not_blamed(tmp_path):
    wrong = single("ADD", [tensor(F32, [1]), tensor(F32, [2]), 0], expected(F32, [4]), "wrong")
    _, results = run_cases(tmp_path, [wrong, cases.maximum()], passing_for("Xnnpack", "error"))
    assert statuses(results) == ["unsupported", "error"]
    assert results[0]["message"].startswith("it is wrong on ONNX Runtime CPU")


def test_an_output_that_the_provider_never_computes_earns_no_pass():
    with create_backend(entry(passing_for("Xnnpack"))) as backend:
        outcome = backend.run(cases.maximum(given=cases.constant).job())
    assert outcome.ending is Ending.INEXPRESSIBLE and "folds an output to a constant" in outcome.message


def test_telemetry_is_off_and_options_stay_text(tmp_path):
    options = {"a b": 'it\'s "so" $(touch x) `y`', "--flag": "-n; é"}
    check(passing_for("Xnnpack", notes=tmp_path / "notes", provider_options=options))
    notes = (tmp_path / "notes").read_text().splitlines()
    assert notes[:2] == ["ORT_DISABLE_TELEMETRY=1", "DisableTelemetryEvents=called"]
    wanted = {"provider": "XnnpackExecutionProvider", "session.disable_cpu_ep_fallback": "1", **options}
    assert set(notes[2:]) == {*notes[:2], *map("=".join, wanted.items())}


def test_nnapi_may_not_use_its_own_cpu_and_relaxes_only_a_relaxed_case(tmp_path):
    with create_backend(entry(passing_for("Nnapi", notes=tmp_path / "notes"))) as backend:
        for relaxed, flags in ((False, 4), (True, 5)):
            case = single("ADD", [tensor(F32, [1]), tensor(F32, [2]), 0], expected(F32, [3]), relaxed=relaxed)
            assert api.judge(case, backend.run(case.job())).status == "pass"
            assert (tmp_path / "notes").read_text().splitlines()[-1] == f"nnapi_flags={flags}"
    with pytest.raises(ConfigError, match='nnapi takes no "provider_options"'):
        create_backend(entry(passing_for("Nnapi", provider_options={"a": "b"})))


@pytest.mark.parametrize("plug_in", [None, PlugIn("libonnxruntime_providers_qnn.so")])
def test_a_real_hexagon_is_no_emulator_and_is_not_told_which_chip_it_is(plug_in):
    devices = [Device("QNNExecutionProvider", "cpu", "/a/libonnxruntime_providers_qnn.so")]
    choice = choose(
        Provider("qnn"), plug_in, Offer("1.24.2", ["QNNExecutionProvider"], devices, is_x86=False)
    )
    assert (choice.driver, choice.type, choice.is_emulator) == ("ONNX Runtime QNN", "accelerator", False)
    assert choice.options == {"backend_path": "libQnnHtp.so", "offload_graph_io_quantization": "0"}


def test_the_library_comes_out_of_an_aar(tmp_path):
    with zipfile.ZipFile(tmp_path / "my ort.aar", "w") as archive:
        archive.write(altered_library(), f"jni/{ABI}/libonnxruntime.so")
    assert (
        check(passing_for("Xnnpack", library=str(tmp_path / "my ort.aar")), cases.add())[0].status == "pass"
    )


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("abi: arm64-v8a", r"built for arm64-v8a\. For Android, set .* Maven Central"),
        ("library: absent.aar", r"absent\.aar, does not exist\. For Android"),
        ("library: libabsent.so", r"cannot load ONNX Runtime: libabsent\.so"),
        ("library: EMPTY", "it lacks OrtGetApiBase"),
        ("library: REAL, provider: cpuu", 'has no provider "cpuu"; did you mean "cpu"'),
        ("library: REAL, provider: abacus", 'a plug-in needs "provider_library"'),
        ("library: REAL, provider: mine, provider_library: EMPTY", "cannot load the provider mine from"),
        ("library: REAL, provider: mine, provider_library: ./absent.so", r"absent\.so, does not exist"),
    ],
)
def test_a_wrong_entry_says_what_to_get(keys, message):
    keys = keys.replace("EMPTY", str(empty_library())).replace("REAL", str(real_library()))
    with pytest.raises(DeviceError, match=message):
        check(f"{{backend: onnxruntime, {keys}}}")


def test_a_library_too_old_to_prove_placement_is_refused():
    with pytest.raises(DeviceError, match=r"cannot say which provider got each node; that needs 1\.24"):
        check(passing_for("Xnnpack", "old"))


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it emulates aarch64 on x86_64")
def test_the_aarch64_runner_runs_the_library_of_the_aarch64_wheel(tmp_path):
    given = [cases.maximum_twice(), cases.add_inside_if(), *api.load(CONV, select="valid_quant8")]
    assert {each.status for each in check(on_aarch64(tmp_path), *given)} == {"pass"}
