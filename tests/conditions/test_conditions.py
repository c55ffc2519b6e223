"""Bugs like those that people have reported, each set off by one condition, and noise, which has none."""

import random
import re
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

from harness import api
from harness.backends import Backend, Ending, Identity, Outcome
from harness.conditions.classes import operation_classes
from harness.conditions.measuring import OperationFacts, TensorFacts, facts_of, measure
from harness.conditions.rules import log_chance
from harness.conditions.stating import with_conditions
from harness.engine.lifecycle import describe_run
from harness.engine.recorder import Recorder
from harness.engine.session import DeviceSession, Rules
from harness.engine.tasks import Task
from harness.ir import Operation
from harness.ir.signature import F32, I8, decode
from harness.ir.subject import subject_operations, subject_type
from harness.judge.status import Severity, Status
from harness.reference import Interpreter
from harness.report.progress import Observer
from harness.results.folder import RunFolder
from harness.results.records import Result
from tests.support.cli import harness, run
from tests.support.graphs import entry

SPEC = Path(__file__).with_name("windows.mod.py")


@cache
def cases():
    return api.load(SPEC)


@cache
def passes():
    return [
        Result(
            "s", c.name, "npu", Status.PASS, "", subject_operations(c), subject_type(c), classes=measure(c)
        )
        for c in cases()
    ]


def has(name, test):
    """Whether a graph has such an operation, read without the code under test."""
    return lambda graph: any(op.type == name and test(decode(graph, op)[0]) for op in graph.operations)


def failing(bug, **fields):
    fields = {"status": Status.FAIL} | fields
    return [replace(r, **fields) if bug(c.graphs[0]) else r for c, r in zip(cases(), passes(), strict=True)]


def alone(results, name):
    return [result for result in results if result.operations == (name,)]


def stated(results):
    return Counter(result.condition for result in with_conditions(results) if result.status.is_failure)


DILATED = has("CONV_2D", lambda op: op.input.kind is I8 and max(op.window.dilation) > 2)
BATCHED = has("CONV_2D", lambda op: op.input.kind.is_quantized and op.input.shape[0] > 1)
EVEN = has("CONV_2D", lambda op: op.input.kind.is_float and op.window.size[1] % 2 == 0)
UNEQUAL = has("CONV_2D", lambda op: op.input.kind.is_quantized and len(set(op.window.dilation)) == 2)
DEEP = has("CONV_2D", lambda op: op.input.kind is F32 and op.input.shape[3] > 3)
OFF_FOUR = has("CONV_2D", lambda op: op.input.shape[3] % 4)
PADDED = has("MAX_POOL_2D", lambda op: op.window.padding[0][0] or op.window.padding[1][0])
OFF_STRIDE = has("CONV_2D", lambda op: any(op.window.padding[i][0] % op.window.stride[i] for i in (0, 1)))


@pytest.mark.parametrize(
    ("name", "bug", "words"),
    [
        ("CONV_2D", DILATED, "int8 cases with a dilation above 2"),
        ("CONV_2D", BATCHED, "quantised cases with a batch above 1"),
        ("CONV_2D", EVEN, "float cases with an even kernel width"),
        ("CONV_2D", UNEQUAL, "quantised cases with unequal dilations"),
        ("CONV_2D", DEEP, "float32 cases with an input channel count above 3"),
        ("CONV_2D", OFF_FOUR, "cases with an input channel count that is no multiple of 4"),
        ("CONV_2D", OFF_STRIDE, "cases with leading padding that is no multiple of the stride"),
        ("MAX_POOL_2D", PADDED, "cases with padding before the first row or column"),
    ],
)
def test_a_bug_gets_its_own_condition_with_true_counts(name, bug, words):
    results = alone(failing(bug), name)
    count = sum(result.status.is_failure for result in results)
    sentence = f"fails in all {count} {words}, and passes in the other {len(results) - count}"
    assert stated(results) == {sentence: count}


def test_two_bugs_of_one_operation_get_a_rule_each():
    results = alone(failing(lambda graph: BATCHED(graph) or EVEN(graph)), "CONV_2D")
    right = sum(result.status is Status.PASS for result in results)
    rules = set()
    for sentence, count in stated(results).items():
        ending = f", and passes in {right} of the other {len(results) - count}"
        rules.add(sentence.removeprefix(f"fails in all {count} ").removesuffix(ending))
    assert rules == {"quantised cases with a batch above 1", "float cases with an even kernel width"}


def test_a_case_whose_data_masks_the_bug_is_counted_as_the_exception():
    results = alone(failing(BATCHED), "CONV_2D")
    failures = [at for at, result in enumerate(results) if result.status.is_failure]
    results[failures[3]], count = replace(results[failures[3]], status=Status.PASS), len(failures)
    rule = f"fails in {count - 1} of the {count} quantised cases with a batch above 1"
    assert stated(results) == {f"{rule}, and passes in the other {len(results) - count}": count - 1}


@pytest.mark.parametrize(("share", "is_named"), [(0.1, False), (0.5, True)])
def test_the_size_of_the_data_is_named_only_if_it_spares_many_cases(share, is_named):
    results = []
    for at, (case, result) in enumerate(zip(cases() * 4, failing(EVEN) * 4, strict=True)):
        main = case.graphs[0]
        if result.operations == ("CONV_2D",) and (x := main.operands[main.inputs[0]]).type.kind.is_float:
            is_tiny = random.Random(at).random() < share
            case = case.with_values({main.inputs[0]: x.array() * (1e-5 if is_tiny else 1 + at / 1000)})
            status = Status.PASS if is_tiny else result.status
            results.append(replace(result, case=str(at), status=status, classes=measure(case)))
    (sentence,) = stated(results)
    assert "an even kernel width" in sentence
    assert ("magnitude" in sentence) is is_named


def test_wrong_values_are_told_from_the_imprecise_ones_round_them():
    imprecise = failing(lambda _: True, severity=Severity.IMPRECISE)
    results = [
        wrong if wrong.status.is_failure else mild if mild.type in ("int8", "uint8") else wrong
        for wrong, mild in zip(failing(UNEQUAL, severity=Severity.WRONG), imprecise, strict=True)
    ]
    rules = {
        (r.severity, re.sub(r"^fails in all \d+ |, and passes.*", "", r.condition))
        for r in with_conditions(alone(results, "CONV_2D"))
        if r.severity
    }
    assert rules == {("wrong", "quantised cases with unequal dilations"), ("imprecise", "quantised cases")}


def test_a_device_that_is_imprecise_throughout_still_shows_where_it_is_wrong():
    results = [
        r if r.severity else replace(r, status=Status.FAIL, severity=Severity.IMPRECISE)
        for r in alone(failing(BATCHED, severity=Severity.WRONG), "CONV_2D")
    ]
    count = sum(result.severity is Severity.WRONG for result in results)
    rule, rest = f"fails in all {count} quantised cases with a batch above 1", len(results) - count
    sentence = f"{rule}, and passes in none of the other {rest}, some of which fail otherwise"
    assert stated(results) == {sentence: count, "": rest}


def test_a_graph_is_explained_by_its_member_or_else_by_its_wiring():
    def is_fused(graph):
        return [op.type for op in graph.operations] == ["CONV_2D", "NEG"]

    for result in with_conditions(failing(PADDED)):
        if result.status.is_failure and len(result.operations) > 1:
            assert result.condition.startswith("MAX_POOL_2D alone fails in all ")
    ((sentence, count),) = stated(failing(is_fused)).items()
    assert sentence.startswith(f"fails in all {count} cases that hold CONV_2D with a result that feeds NEG, ")


def test_an_operation_that_never_passes_is_set_against_the_others_unless_they_fail_too():
    results = [r for r in failing(has("MAX_POOL_2D", lambda _: True)) if r.case.split("_")[1] != "pair"]
    assert stated(results) == {"fails in all 70 cases, and passes in the 140 of other operations": 70}
    assert set(stated(failing(lambda _: True))) == {""}


def test_an_operation_that_seldom_passes_is_set_against_the_others_too():
    results = [r for r in failing(has("MAX_POOL_2D", lambda _: True)) if r.case.split("_")[1] != "pair"]
    for at in random.Random(0).sample([at for at, r in enumerate(results) if r.status.is_failure], 7):
        results[at] = replace(results[at], status=Status.PASS)
    assert stated(results) == {"fails in 63 of the 70 cases, and passes in the 140 of other operations": 63}


def test_a_rule_that_one_operation_shows_needs_fewer_failures_in_another():
    def is_batched(graph):
        return len(graph.operations) == 1 and graph.operands[graph.inputs[0]].type.shape[0] > 1

    results = failing(is_batched)
    pools = alone(results, "MAX_POOL_2D")
    few = [r for r in pools if r.status.is_failure][:3] + [r for r in pools if not r.status.is_failure][:20]
    assert set(stated(few)) == {""}
    sentence = "fails in all 3 cases with a batch above 1, and passes in the other 20"
    assert stated(few + alone(results, "CONV_2D"))[sentence] == 3


@pytest.mark.parametrize("seed", range(4))
def test_noise_borrows_no_rule_from_a_real_bug(seed):
    rng = random.Random(seed)
    noise = alone(failing(lambda _: rng.random() < 0.15), "MAX_POOL_2D")
    results = with_conditions(noise + alone(failing(lambda g: BATCHED(g) or EVEN(g)), "CONV_2D"))
    assert {result.condition for result in alone(results, "MAX_POOL_2D")} == {""}


def test_a_bug_whose_errors_straddle_the_line_of_imprecise_has_one_rule():
    results = alone(failing(BATCHED, severity=Severity.WRONG), "CONV_2D")
    failures = [result for result in results if result.status.is_failure][:4]
    failures[::2] = [replace(result, severity=Severity.IMPRECISE) for result in failures[::2]]
    ((sentence, count),) = stated(failures + [r for r in results if r.status is Status.PASS]).items()
    assert (sentence.startswith("fails in all 4 "), count) == (True, 4)


@pytest.mark.parametrize("status", ["unsupported", "fallback", "skip", "lost", "flaky"])
def test_what_did_not_run_is_no_evidence(status):
    results = alone(failing(BATCHED), "CONV_2D")
    assert set(
        stated([r if r.status.is_failure else replace(r, status=Status(status)) for r in results])
    ) == {""}


def test_two_failures_say_nothing_in_however_many_modes():
    results = alone(failing(DILATED), "CONV_2D")
    spared = [result for result in results if result.status.is_failure][2:]
    kept = [result for result in results if result not in spared]
    assert set(stated([replace(r, mode=mode) for r in kept for mode in ("sync", "burst", "fenced")])) == {""}


def test_a_mode_can_be_the_condition():
    results = alone(passes(), "MAX_POOL_2D")[:20]
    results += [replace(result, mode="burst", status=Status.CRASH) for result in results]
    assert stated(results) == {"fails in all 20 runs with mode burst, and passes in the other 20": 20}


@pytest.mark.parametrize("rate", [0.02, 0.05, 0.1, 0.3, 0.5, 0.7, 0.9, 0.97])
def test_noise_gets_no_condition(rate):
    for seed in range(2):
        rng = random.Random(f"{rate} {seed}")
        assert set(stated(failing(lambda _, rng=rng: rng.random() < rate))) == {""}


def test_fishers_test_gives_the_lady_tasting_tea_her_chances():
    assert np.exp([log_chance(hits, 4, 4, 8) for hits in (4, 3)]) == pytest.approx([1 / 70, 17 / 70])


def test_every_bundled_operation_has_classes_and_so_has_one_that_we_do_not_know():
    one_of_each = {
        subject_operations(case): case for case in api.load(SPEC.parents[2] / "specs/indexing.mod.py")
    }
    graph = cases()[0].graphs[0]
    foreign = replace(graph, operations=(Operation('tflite:IT\'S "NEW"', (0, 1), graph.outputs),))
    for case in [*one_of_each.values(), replace(cases()[0], graphs=(foreign,))]:
        (op,) = facts_of(measure(case))
        assert (op.name,) == subject_operations(case)
        assert len(operation_classes(op, "sync", False)) > 20
    assert facts_of("written by another release") == []


def names(shape, result, name="PAD", **attributes):
    op = OperationFacts(
        name, {"input": TensorFacts("float32", shape)}, [TensorFacts("float32", result)], attributes
    )
    return {of.name for of, value in operation_classes(op, "sync", False).items() if value is True}


def test_classes_tell_which_axes_change_and_whether_a_window_overhangs():
    last, other = (
        f"a change of length along {axes}" for axes in ("the last axis", "an axis other than the last")
    )
    assert names((2, 3, 4), (2, 3, 5)) & {last, other} == {last}
    assert names((2, 3, 4), (2, 5, 4)) & {last, other} == {other}
    window = {"layout": "NHWC", "size": (3, 3), "stride": (2, 2), "dilation": (1, 1)}
    for padding, overhangs in [((0, 1, 0, 0), True), ((1, 1, 0, 0), False), ((0, 2, 0, 0), False)]:
        found = names((1, 4, 3, 1), (1, 2, 1, 1), "MAX_POOL_2D", padding=padding, **window)
        assert ("a last window that overhangs as in ceil mode" in found) is overhangs


class Buggy(Backend):
    """Later images of a quantised batch are wrong, and a padded pool cannot be compiled."""

    def open(self):
        return Identity("buggy", "buggy driver", "accelerator", simulated=True)

    def run(self, job):
        if PADDED(job.graphs[0]):
            return Outcome(Ending.ERROR, "the compiler gave up")
        outputs = [tensor.values.copy() for tensor in Interpreter().run(job)]
        if BATCHED(job.graphs[0]):
            outputs[0][1:] = outputs[0][0] ^ 0x55
        return Outcome(Ending.COMPUTED, outputs=tuple(outputs))


def test_a_run_records_the_conditions_of_wrong_values_and_of_errors(tmp_path):
    record = describe_run(["harness"], "cts")
    folder, rules = RunFolder.create(tmp_path / "run", record), Rules(retries=0, entry="npu")
    recorder = Recorder(folder, record, Observer(), [])
    with Buggy(entry("{backend: buggy}")) as backend:
        recorder.device("npu", rules, backend.identity)
        for finding in DeviceSession.around(backend, rules).run([Task.of(case) for case in cases()[:160]]):
            recorder.finding("npu", finding)
    recorder.finish()
    folder.close()
    found = {
        (r.status, re.sub(r".*fails in all \d+ |, and passes.*", "", r.condition))
        for r in folder.read_results()
    }
    assert found == {
        ("pass", ""),
        ("fail", "quantised cases with a batch above 1"),
        ("error", "cases with padding before the first row or column"),
    }


def test_merged_shards_and_a_resumed_run_state_what_the_whole_run_does(tmp_path):
    def conditions(folder):
        return {result.key: result.condition for result in RunFolder(folder).read_results()}

    words = SPEC, "-k", "conv_1 or conv_2 or conv_3 or conv_4", "--device", "npu", "-j", "1", "--retries", "0"
    whole = run(tmp_path, *words, config="npu: {backend: reference, faults: [width-height-swapped]}").folder
    expected = conditions(whole)
    assert any("unequal dilations" in condition for condition in expected.values())
    shards = [run(tmp_path, *words, "--shard", f"{number}/2").folder for number in (1, 2)]
    harness("merge", *shards, "--out", tmp_path / "merged")
    assert conditions(tmp_path / "merged") == expected
    lines = (whole / "results.jsonl").read_text().splitlines(keepends=True)
    (whole / "results.jsonl").write_text("".join(lines[::2]))
    harness("run", "--resume", whole)
    assert conditions(whole) == expected
