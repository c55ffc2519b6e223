"""Delegates on this host: in a Python package, and through the runner in TFLite's C library."""

import pytest

from harness import api
from harness.backends import Ending
from harness.backends.registry import create_backend
from harness.backends.tflite import runtime
from harness.errors import DeviceError
from harness.ir.signature import F16
from tests.support import tflite as cases
from tests.support.cli import run
from tests.support.corpus import VECTORS, needs_vectors
from tests.support.graphs import constant, entry, expected, single, tensor
from tests.support.tflite import c_library, empty_library, external_delegate, run_cases, statuses


@pytest.fixture(params=["package", "library"])
def device(request):
    """Makes the text of an entry."""
    library = f", library: {c_library()}" if request.param == "library" else ""

    def text(delegate=None, **options):
        given = f", delegate_options: {options}" if options else ""
        return f"{{backend: tflite, delegate: {delegate or external_delegate()}{library}{given}}}"

    return text


def check(text, case):
    with create_backend(entry(text)) as backend:
        return api.judge(case, backend.run(case.job()))


def test_an_external_delegate_computes_with_its_options(device):
    with create_backend(entry(device(offset=0.5))) as backend:
        outcome = backend.run(cases.maximum().job())
    assert outcome.outputs[0].tolist() == [3.5, 5.5]
    assert (backend.identity.driver, backend.identity.type) == ("libtest_delegate.so", "unknown")
    assert backend.identity.details["delegate_options.offset"] == "0.5"
    assert check(device(), cases.maximum()).status == "pass"


@pytest.mark.parametrize(
    ("case", "left"),
    [
        (cases.max_pool(), "MAX_POOL_2D (float32)"),  # which XNNPACK would gladly take
        (cases.max_pool(channels_first=True), "the helper TRANSPOSE (float32, int32), MAX_POOL_2D (float32)"),
        (cases.add_then("FLOOR"), "FLOOR (float32)"),
        (cases.add_inside_if(), "IF (bool, float32)"),
    ],
    ids=["whole", "helper", "part", "control flow"],
)
def test_anything_left_to_the_cpu_is_a_fallback_and_is_named(device, case, left):
    assert check("backend: tflite", case).status == "pass"
    judged = check(device(), case)
    assert (judged.status, judged.message) == ("fallback", f"the delegate leaves {left} to the CPU")


def test_input_sets_share_an_interpreter_so_a_stale_output_shows(device):
    assert check(device(), cases.maximum_twice()).status == "pass"
    judged = check(device(fault="stale"), cases.maximum_twice())
    assert judged.status == "fail" and judged.message.startswith("input set 2 of 2")


def test_sets_that_change_the_model_get_an_interpreter_each(device):
    assert check(device("xnnpack"), cases.add_with_each_activation()).status == "pass"


def test_xnnpack_passes_what_it_takes_and_no_more(device):
    assert check(device("xnnpack"), cases.max_pool()).status == "pass"
    with create_backend(entry(device("xnnpack"))) as backend:
        assert (backend.identity.driver, backend.identity.type) == ("XNNPACK", "cpu")
        judged = api.judge(cases.add_inside_if(), backend.run(cases.add_inside_if().job()))
    assert (judged.status, judged.message) == (
        "fallback",
        "the delegate leaves IF (bool, float32) to the CPU",
    )


@pytest.mark.parametrize(
    "case",
    [cases.refused_by_the_cpu(expect_failure=True), cases.gather_out_of_range()],
    ids=["prepare", "invoke"],
)
def test_an_invalid_case_that_only_the_cpu_refuses_is_no_pass(device, case):
    assert check("backend: tflite", case).status == "pass"
    assert check(device(), case).status in ("unsupported", "fallback")


def test_a_delegate_gets_no_substitute_type(device):
    half = single("MAXIMUM", [tensor(F16, [1, 5]), tensor(F16, [3, 3])], expected(F16, [3, 5]))
    with create_backend(entry(device())) as backend:
        outcome = backend.run(half.job())
    assert outcome.ending in (Ending.FALLBACK, Ending.INEXPRESSIBLE)
    assert (outcome.computed_as, outcome.helper_operations) == ("", ())


@pytest.mark.parametrize(
    ("fault", "status", "words"),
    [
        ("unprepared", "error", ["the delegate failed while it prepared the model", "ran out of tiles"]),
        ("error", "error", ["the delegate took the model, then failed to run it", "overheated"]),
        ("unwritten", "fail", ["was never written"]),
    ],
)
def test_a_delegate_that_fails_is_not_rescued_by_the_cpu(device, fault, status, words):
    judged = check(device(fault=fault), cases.maximum())
    assert judged.status == status
    assert all(word in judged.message for word in words), judged.message


def test_an_unwritten_output_of_constants_is_not_blamed_on_the_delegate(device):
    assert check(device(fault="unwritten"), cases.maximum(given=constant)).status == "fallback"


def test_a_delegate_that_aborts_costs_one_case_and_keeps_its_stderr(tmp_path, device):
    given = [cases.add("before"), cases.maximum(), cases.add("after")]
    done, results = run_cases(tmp_path, given, device(fault="abort"))
    assert (done.code, statuses(results)) == (1, ["pass", "crash", "pass"])
    assert "SIGABRT" in results[1]["message"]
    assert "the test delegate gives up" in done.log(results[1])


@pytest.mark.parametrize("delegate", ["none", None], ids=["alone", "external"])
def test_a_model_that_aborts_the_interpreter_costs_one_case(tmp_path, device, delegate):
    given = [cases.add("before"), cases.aborting(), cases.add("after")]
    done, results = run_cases(tmp_path, given, device(delegate))
    assert (done.code, statuses(results)) == (1, ["pass", "crash", "pass"])
    assert "SIGABRT" in results[1]["message"]
    if "library" not in device():  # TFLite aborts without a word, and Python adds where
        assert "Fatal Python error: Aborted" in done.log(results[1])


@pytest.mark.parametrize(
    ("delegate", "options", "words"),
    [
        ("libs/absent.so", {}, "libs/absent.so, does not exist"),
        ("libabsent.so", {}, "cannot load the delegate libabsent.so"),
        (empty_library, {}, "tflite_plugin_create_delegate"),
        (None, {"speed": 11}, "the test delegate cannot use speed=11"),
        (None, {"fault": "abort-on-load"}, "was killed by SIGABRT"),
    ],
    ids=["path", "name", "symbol", "option", "abort"],
)
def test_a_delegate_that_fails_to_load_is_exit_3(tmp_path, device, delegate, options, words):
    keys = device(delegate() if callable(delegate) else delegate, **options)
    done, _ = run_cases(tmp_path, [cases.add()], keys)
    assert (done.code, done.results) == (3, [])
    assert words in done.stderr


def test_a_delegate_that_stops_loading_loses_its_cases(tmp_path, device):
    (tmp_path / "npu").touch()
    with create_backend(entry(device(device=str(tmp_path / "npu")))) as backend:
        assert backend.run(cases.add().job()).ending is Ending.COMPUTED
        (tmp_path / "npu").unlink()
        outcome = backend.run(cases.add().job())
    assert outcome.ending is Ending.LOST
    assert "cannot use device=" in outcome.message


def test_a_package_without_xnnpack_says_so(monkeypatch):
    prepare = runtime.Runtime._prepare

    def without_default_delegates(self, content, external):
        with monkeypatch.context() as patch:
            patch.setattr(self, "_delegate", runtime.Delegate(runtime.DelegateKind.NONE))
            return prepare(self, content, external)

    monkeypatch.setattr(runtime.Runtime, "_prepare", without_default_delegates)
    with pytest.raises(DeviceError, match="does not apply XNNPACK"):
        create_backend(entry("{backend: tflite, delegate: xnnpack}")).open()


def test_with_no_nnapi_library_nothing_passes_through_the_nnapi_delegate(tmp_path):
    done, _ = run_cases(
        tmp_path, [cases.add()], f"{{backend: tflite, delegate: nnapi, library: {c_library()}}}"
    )
    assert (done.code, done.results) == (3, [])
    assert "cannot load libneuralnetworks.so" in done.stderr


@needs_vectors
def test_lsh_projection_passes_on_tflite_and_not_on_xnnpack(tmp_path):
    done = run(tmp_path, *VECTORS.glob("V1_0/lsh_projection.cases.*"), "--device", "tflite,xnnpack")
    found = {(result["device"], result["status"]) for result in done.results}
    assert found == {("tflite", "pass"), ("xnnpack", "fallback")}
    assert all("LSH_PROJECTION" in result["message"] for result in done.with_status("fallback"))
