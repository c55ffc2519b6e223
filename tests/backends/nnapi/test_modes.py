"""CTS's execution modes on the lab's phones, whose runtime logs the calls that tell them apart."""

import re
import subprocess
from collections import Counter

import pytest
from msgspec.structs import replace

from harness import api
from harness.backends import Ending
from harness.backends.registry import create_backend
from harness.engine.modes import case_in_mode
from harness.ir import DataType
from harness.ir.modes import Mode
from tests.support.cli import call_in_lab, run
from tests.support.features import FEATURES, feature_cases
from tests.support.graphs import entry, expected, single, tensor
from tests.support.lab import needs_lab

pytestmark = needs_lab

UINT8 = DataType.TENSOR_QUANT8_ASYMM
# The modes for which the runner has calls of its own, and the call that gives the driver's answer.
ANSWERING_CALL = {
    Mode.ASYNC: "Event_wait",
    Mode.BURST: "Execution_burstCompute",
    Mode.FENCED: "Event_wait",
    Mode.CACHED: "Execution_compute",
    Mode.REUSED: "Execution_compute",
    Mode.DEVICE_MEMORY: "Execution_compute",
}
NEEDING_30 = Mode.FENCED, Mode.DEVICE_MEMORY, Mode.QUANTIZATION_COUPLING
PLAIN = {"Execution_create": 1, "Execution_compute": 1}
CALLS = {
    Mode.SYNC: PLAIN,
    Mode.ASYNC: {"Execution_create": 1, "Execution_startCompute": 1},
    Mode.BURST: {"Execution_create": 1, "Execution_burstCompute": 1},
    Mode.FENCED: {"Execution_create": 1, "Execution_startComputeWithDependencies": 1},
    Mode.CACHED: {**PLAIN, "Compilation_setCaching": 2, "cache miss": 1, "cache hit": 1},
    Mode.REUSED: {"Execution_create": 1, "Execution_setReusable": 1, "Execution_compute": 2},
    Mode.DYNAMIC_OUTPUT_SHAPE: {**PLAIN, "an output's size is left to the driver": 1},
    Mode.DEVICE_MEMORY: {
        **PLAIN,
        "Memory_createFromDesc": 3,
        "Memory_copy": 4,  # two inputs and the poison in, and the output back
        "an input is in device memory": 2,
        "an output is in device memory": 1,
    },
    Mode.QUANTIZATION_COUPLING: PLAIN,
}


def pairwise(operation, answer):
    return single(
        operation, [tensor(UINT8, [1, 20], 1), tensor(UINT8, [5, 2], 1)], expected(UINT8, answer, 1)
    )


MAXIMUM, MINIMUM = pairwise("MAXIMUM", [5, 20]), pairwise("MINIMUM", [1, 2])
# Its input is negative, so the fault `activation-dropped` shows.
CLAMPED = single(
    "MUL",
    [tensor(DataType.TENSOR_FLOAT32, [-1, 2]), tensor(DataType.TENSOR_FLOAT32, [3, 3]), 1],
    expected(DataType.TENSOR_FLOAT32, [0, 6]),
)


def phone(keys=""):
    return create_backend(entry(f"{{backend: nnapi, adb: {{}}, {keys}}}"))


def check(backend, case, mode):
    case = case_in_mode(case, mode)
    judgement = api.judge(case, backend.run(case.job(mode)))
    return judgement.status, judgement.message


def traced(backend, outcome):
    return re.findall(r" D NNAPI *: (?:ANeuralNetworks)?(.*)", backend.log_of(outcome))


def cache_folders():
    command = ["adb", "shell", "ls /data/local/tmp /tmp"]
    return re.findall("npu-harness-cache-.*", subprocess.check_output(command, text=True))


def test_every_way_of_passing_an_operand_works_in_every_mode(tmp_path):
    done = run(tmp_path, FEATURES, "--device", "pixel", "--modes", "all", lab=[])
    assert (done.code, set(done.statuses)) == (0, {"pass"})
    assert Counter(result.get("mode", "sync") for result in done.results) == {
        mode: sum(case_in_mode(case, mode) is not None for case in feature_cases()) for mode in Mode
    }
    computed = [result for result in done.results if "rejected_at" not in result]
    assert all(result["compile_ms"] > 0 and result["execute_ms"] > 0 for result in computed)


def each_mode_makes_its_own_calls(backend):
    for mode in Mode:
        outcome = backend.run(case_in_mode(MAXIMUM, mode).job(mode))
        assert Counter(line for line in traced(backend, outcome) if line[0] != "/") == CALLS[mode], mode


def each_job_has_a_cache_of_its_own(backend):
    outcomes = [backend.run(MAXIMUM.job(Mode.CACHED)) for _ in range(2)]
    files = [line for outcome in outcomes for line in traced(backend, outcome) if line[0] == "/"]
    first, again, second, _ = (file.rpartition("/") for file in files)
    assert first == again
    assert first[0] != second[0]
    assert first[2] != second[2]
    assert cache_folders() == []


def input_sets_share_one_compilation(backend):
    more = (
        (bytes([7, 7]), bytes([0, 9])),
        (bytes([0xA5, 0]), bytes([0, 0x5A])),
    )  # the last equals its poison
    for mode in Mode:
        outcome = backend.run(replace(MAXIMUM.job(mode), more_inputs=more))
        answers = [output.tolist() for (output,) in (outcome.outputs, *outcome.more_outputs)]
        assert (answers, outcome.unwritten) == ([[5, 20], [7, 9], [0xA5, 0x5A]], ()), mode
        assert backend.log_of(outcome).count("compile: MAXIMUM") == (2 if mode is Mode.CACHED else 1)
        assert mode is not Mode.REUSED or traced(backend, outcome).count("Execution_create") == 1
    short = backend.run(replace(MAXIMUM.job(), more_inputs=((b"12",),)))
    assert short.message.startswith("input set 2 has 1 values for 2 inputs")


def an_input_can_be_omitted_in_one_set_alone(backend):
    squeeze = single(
        "SQUEEZE",
        [tensor(UINT8, [[3, 4]], 1), tensor(DataType.TENSOR_INT32, [0])],
        expected(UINT8, [3, 4], 1),
    )
    for mode in ANSWERING_CALL:
        outcome = backend.run(replace(squeeze.job(mode), more_inputs=((b"\5\6", None), (b"\7\10", bytes(4)))))
        assert [output.tolist() for (output,) in outcome.more_outputs] == [[5, 6], [7, 8]], mode


def an_empty_output_cannot_be_fenced(backend):
    (empty,) = (case for case in feature_cases() if case.name == "features_zero_sized")
    outcome = backend.run(empty.job(Mode.FENCED))
    assert outcome.message == "the fenced mode needs outputs of a known size other than zero"


def use_a_sound_driver():
    with phone() as backend:
        each_mode_makes_its_own_calls(backend)
        each_job_has_a_cache_of_its_own(backend)
        input_sets_share_one_compilation(backend)
        an_input_can_be_omitted_in_one_set_alone(backend)
        an_empty_output_cannot_be_fenced(backend)


def test_the_calls_caches_and_input_sets_of_each_mode():
    call_in_lab(use_a_sound_driver)


def expect_unsupported(backend, reasons):
    found = {mode: check(backend, MAXIMUM, mode) for mode in Mode}
    assert found == {
        mode: ("unsupported", reasons[mode]) if mode in reasons else ("pass", "") for mode in Mode
    }


def too_old(who, level, needs):
    return {
        mode: f"the {mode} mode needs feature level {needed}, and the {who} is at {level}"
        for mode, needed in needs.items()
    }


def use_an_old_runtime(api_level):
    reasons = too_old("runtime", api_level, {Mode.REUSED: 31})
    if api_level == "29":
        reasons |= too_old("runtime", 29, {Mode.FENCED: 30, Mode.DEVICE_MEMORY: 30})
        reasons[Mode.QUANTIZATION_COUPLING] = (
            "the runtime, at feature level 29, does not know TENSOR_QUANT8_ASYMM_SIGNED, "
            "which needs feature level 30"
        )
    with phone() as backend:
        expect_unsupported(backend, reasons)


@pytest.mark.parametrize("api_level", ["29", "30"])
def test_a_mode_that_the_runtime_lacks_is_unsupported(api_level):
    call_in_lab(use_an_old_runtime, "--api", api_level, arguments=[api_level])


def use_lesser_drivers():
    with phone("env: {LAB_DRIVERS_LACK: cache device-memory}") as backend:
        reasons = {
            Mode.CACHED: "the driver keeps no compilation cache",
            Mode.DEVICE_MEMORY: "the driver does not allocate device memory for this graph: "
            "ANeuralNetworksMemory_createFromDesc returned OP_FAILED",
        }
        expect_unsupported(backend, reasons)
    with phone("env: {LAB_DRIVERS_LACK: saving}") as backend:  # so its cache file stays empty
        expect_unsupported(
            backend, {Mode.CACHED: "the driver did not load its cache, so the runtime compiled again"}
        )
    with phone("env: {LAB_DRIVER_LEVEL: '28'}") as backend:
        needs = dict.fromkeys([Mode.BURST, Mode.CACHED, Mode.DYNAMIC_OUTPUT_SHAPE], 29)
        expect_unsupported(backend, too_old("driver", 28, needs | dict.fromkeys(NEEDING_30, 30)))
    with phone("env: {TMPDIR: /absent}") as backend:
        status, message = check(backend, MAXIMUM, Mode.CACHED)
        assert (status, message.startswith("the runner cannot make a cache folder")) == ("lost", True)


def test_a_mode_that_the_driver_lacks_is_unsupported():
    call_in_lab(use_lesser_drivers)


def meet_faults_in_every_mode():
    with phone() as backend:
        for mode in [*ANSWERING_CALL, Mode.DYNAMIC_OUTPUT_SHAPE]:
            assert "was never written" in check(backend, MINIMUM, mode)[1], mode
            assert check(backend, CLAMPED, mode)[0] == "unsupported", mode
        for mode, call in ANSWERING_CALL.items():
            assert check(backend, MAXIMUM, mode) == (
                "crash",
                f"the driver died at execute: ANeuralNetworks{call} returned DEAD_OBJECT",
            )


def test_poison_refusals_and_a_dead_driver_show_in_every_mode():
    rules = "unwritten,op=MINIMUM", "refuse,op=MUL", "error,op=MAXIMUM,code=DEAD_OBJECT"
    call_in_lab(meet_faults_in_every_mode, *(word for rule in rules for word in ("--driver", rule)))


def meet_faults_in_a_later_computation():
    with phone() as backend:
        message = 'the same inputs gave another output "op3" when the execution was reused'
        assert check(backend, CLAMPED, Mode.REUSED) == ("fail", message)
        assert check(backend, CLAMPED, Mode.REUSED) == ("pass", "")
        assert "was never written" in check(backend, MINIMUM, Mode.REUSED)[1]
        outcome = backend.run(replace(MAXIMUM.job(), more_inputs=((b"ab", b"cd"), (b"ef", b"gh"))))
        assert (outcome.ending, outcome.unwritten) == (Ending.COMPUTED, (0,))


def test_one_bad_computation_among_good_ones_is_no_pass():
    rules = (
        "fault,name=activation-dropped,op=MUL,count=1",
        "unwritten,op=MINIMUM,skip=1,count=1",
        "unwritten,op=MAXIMUM,skip=1,count=1",
    )
    call_in_lab(meet_faults_in_a_later_computation, *(word for rule in rules for word in ("--driver", rule)))


def crash_with_a_cache_and_hang_behind_an_event():
    with phone("execute_timeout: 1") as backend:
        assert check(backend, MINIMUM, Mode.CACHED)[0] == "crash"
        assert len(cache_folders()) == 1
        assert check(backend, MAXIMUM, Mode.FENCED) == (
            "timeout",
            "no answer within 1 s (execute_timeout) at execute",
        )
        assert cache_folders() == []


def test_the_next_worker_removes_a_dead_one_s_cache_and_a_wait_has_a_deadline():
    rules = "--driver", "crash-client,op=MINIMUM,phase=compile", "--driver", "hang,op=MAXIMUM"
    call_in_lab(crash_with_a_cache_and_hang_behind_an_event, *rules)
