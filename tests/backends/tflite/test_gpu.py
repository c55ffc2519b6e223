"""`delegate: gpu`, in the real TFLite with a stand-in for the delegate."""

import zipfile

import pytest
from msgspec.structs import replace

from harness import api
from harness.backends.registry import create_backend
from harness.backends.runner.client import find_runner
from harness.devices.transport.local import LocalTransport
from harness.errors import ConfigError
from tests.support import tflite as cases
from tests.support.graphs import entry
from tests.support.lab import needs_lab
from tests.support.tflite import c_library, gpu_delegate, gpu_source, run_cases, shared_library, statuses

ANY = 2**31 - 1


def device(keys=""):
    return f"{{backend: tflite, delegate: gpu, library: {c_library()}, libraries: {gpu_delegate()}, {keys}}}"


@pytest.mark.parametrize(
    ("keys", "plain", "relaxed"),
    [
        ("", f"-1 0 100 1 {ANY}", f"-1 0 200 1 {ANY}"),
        ("relaxed: true", f"-1 0 200 1 {ANY}", None),
        ("delegate_options: {precision_loss_allowed: false, backend: cl}", f"-1 0 100 3 {ANY}", None),
        ("delegate_options: {precision_loss_allowed: true, max_partitions: 2}", "-1 0 200 1 2", None),
        (
            "delegate_options: {backend: gl, quantized_models_allowed: false, inference_preference: balanced,"
            " inference_priorities: [min_memory_usage, max_precision, min_latency]}",
            f"-1 2 312 4 {ANY}",
            None,
        ),
    ],
)
def test_its_options_arrive_in_tflites_struct(tmp_path, keys, plain, relaxed):
    record = tmp_path / "options"
    with create_backend(entry(device(f"env: {{GPU_OPTIONS: {record}}}, {keys}"))) as backend:
        for case in (cases.add(), replace(cases.add(), relaxed=True)):
            assert api.judge(case, backend.run(case.job())).status == "pass"
    assert record.read_text().splitlines()[-2:] == [plain, relaxed or plain]
    assert (backend.identity.driver, backend.identity.type) == ("GPU", "gpu")


@pytest.mark.parametrize(
    ("keys", "status", "is_relaxed"),
    [
        ("", "pass", False),
        ("delegate_options: {inference_priorities: [max_precision, min_latency]}", "pass", False),
        ("delegate_options: {precision_loss_allowed: true}", "pass", True),
        ("delegate_options: {inference_priorities: min_latency}", "pass", True),
        ("delegate_options: {precision_loss_allowed: true}, relaxed: false", "fail", False),
    ],
)
def test_it_is_judged_as_relaxed_only_where_it_may_lose_precision(tmp_path, keys, status, is_relaxed):
    done, results = run_cases(tmp_path, [cases.maximum()], device(keys))
    assert statuses(results) == [status]
    assert ("judged as float16" in done.stdout) == is_relaxed


@needs_lab
def test_on_a_phone_it_comes_from_its_aar_and_what_it_leaves_is_a_fallback(tmp_path):
    abi, _ = find_runner(LocalTransport(tmp_path))
    with zipfile.ZipFile(tmp_path / "gpu.aar", "w") as aar:
        aar.write(gpu_delegate(), f"jni/{abi}/libtensorflowlite_gpu_jni.so")
    keys = "{backend: tflite, adb: {}, library: libtensorflowlite_c.so, delegate: gpu, libraries: gpu.aar}"
    _, results = run_cases(tmp_path, [cases.add(), cases.add_then("FLOOR")], keys, lab=[])
    assert statuses(results) == ["pass", "fallback"]
    assert results[1]["message"] == "the delegate leaves FLOOR (float32) to the CPU. It says: IT: too hard"


def test_a_failure_beside_a_refusal_is_no_error_of_the_operation_and_passes_no_invalid_case(tmp_path):
    given = [cases.add_then("FLOOR"), replace(cases.add_then("FLOOR", "invalid"), expect_failure=True)]
    _, results = run_cases(tmp_path, given, device("env: {FAILS_ON_THE_REST: 1}"))
    assert statuses(results) == ["fallback", "fallback"]
    assert "IT: too hard" in results[0]["message"]


def test_the_main_library_may_have_it(tmp_path):
    both = shared_library("libboth.so", gpu_source(), "-Wl,--no-as-needed", c_library())
    keys = f"{{backend: tflite, delegate: gpu, library: {both}, libraries: {c_library()}}}"
    assert statuses(run_cases(tmp_path, [cases.add()], keys)[1]) == ["pass"]


def test_without_the_delegate_or_without_a_gpu_nothing_passes(tmp_path):
    for keys, words in {
        f"{{backend: tflite, delegate: gpu, library: {c_library()}}}": ["library lacks it", "litert-gpu"],
        device("env: {NO_GPU: 1}"): ["Init: no OpenCL library", "needs a GPU with OpenCL or OpenGL ES"],
    }.items():
        done, _ = run_cases(tmp_path, [cases.add()], keys)
        assert (done.code, done.results) == (3, [])
        assert all(each in done.run["problems"][0]["message"] for each in words), done.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("{precision_loss: true}", 'did you mean "precision_loss_allowed"'),
        ("{precision_loss_allowed: 2}", "true or false"),
        ("{backend: vulkan}", "one of auto, cl, gl"),
        ("{max_partitions: 0}", "above 0"),
        ("{inference_priorities: []}", "one to three of max_precision"),
        ("{inference_priorities: [auto, min_latency]}", "one to three of max_precision"),
        ("{inference_priorities: [min_latency, min_latency]}", "each at most once"),
        ("{inference_priorities: min_latency, precision_loss_allowed: false}", "contradicts"),
        ("{precision_loss_allowed: false}, relaxed: true", "allow no loss of precision"),
    ],
)
def test_a_wrong_option_names_its_place(options, message):
    keys = f"{{backend: tflite, delegate: gpu, library: libx.so, delegate_options: {options}}}"
    with pytest.raises(ConfigError, match=f"devices.yaml:1: .*{message}"):
        create_backend(entry(keys))
