from pathlib import Path

import numpy as np
import pytest

from harness.backends import Backend, Ending, Identity, Outcome
from harness.engine.session import DeviceSession, Rules
from harness.engine.tasks import Task, tasks_of
from harness.errors import ConfigError
from harness.ir.modes import Mode
from harness.ir.signature import U8
from harness.judge import Phase, Status
from harness.judge.baseline import Baseline, Entry
from harness.loading.sources import Source
from tests.support.graphs import entry, expected, single, tensor
from tests.support.mock_backend import order

RIGHT, WRONG, WORSE = (Outcome(Ending.COMPUTED, outputs=(np.array([n], np.int32),)) for n in (0, 5, 9))
CRASH, LOST = Outcome(Ending.CRASHED, "it died"), Outcome(Ending.LOST, "no phone")


class Scripted(Backend):
    def __init__(self, *outcomes):
        self.left = list(outcomes)

    def open(self):
        return Identity("test", "scripted", "cpu")

    def run(self, job):
        return self.left.pop(0)


def examine(backend, mode=Mode.SYNC, **settings):
    task = Task(Source(Path("pool.mod.py"), "V1_2/pool.mod.py"), order(0, "pool_nchw"), mode)
    (finding,) = DeviceSession.around(backend.__enter__(), Rules(**settings), "d").run([task])
    assert backend.left == []
    return finding.judgement


def expecting(status):
    return Baseline([Entry("pool_nchw", "d", "sync", "", Status(status))])


@pytest.mark.parametrize(
    ("attempts", "settings", "status"),
    [
        ([RIGHT], {}, "pass"),
        ([WRONG, RIGHT], {}, "flaky"),
        ([WRONG, WORSE], {}, "fail"),
        ([WRONG, LOST], {}, "fail"),
        ([WRONG], {"retries": 0}, "fail"),
        ([WRONG, WRONG, RIGHT], {"retries": 3}, "flaky"),
        ([WRONG], {"baseline": expecting("fail")}, "fail"),
        ([CRASH], {}, "crash"),
        ([CRASH, RIGHT], {"retries": 1}, "flaky"),
        ([CRASH, RIGHT], {"baseline": Baseline()}, "flaky"),
    ],
)
def test_only_unexpected_failures_are_retried(attempts, settings, status):
    assert examine(Scripted(*attempts), **settings).status == status


@pytest.mark.parametrize(
    ("skip", "skipped"),
    [
        ("pattern: '*_nchw'", True),
        ("pattern: [lstm*, V1_2/*]", True),
        ("pattern: pool.mod.py", True),
        ("pattern: pool", False),
        ("pattern: '*', modes: [burst]", False),
    ],
)
def test_a_skipped_case_is_not_run(skip, skipped):
    skips = entry(f"{{skips: [{{{skip}, reason: it reboots the phone}}]}}").skips
    judgement = examine(Scripted() if skipped else Scripted(RIGHT), skips=skips)
    assert (judgement.status, judgement.message) == (
        ("skip", "it reboots the phone") if skipped else ("pass", "")
    )


@pytest.mark.parametrize(
    ("skip", "message"),
    [
        ("{pattern: a}", 'needs a "reason"'),
        ("{reason: a}", 'needs a "pattern"'),
        ("lstm*", "must be a mapping"),
    ],
)
def test_a_skip_needs_a_pattern_and_a_reason(skip, message):
    with pytest.raises(ConfigError, match=message):
        entry(f"{{backend: reference, skips: [{skip}]}}").allow()


def test_a_mode_that_the_backend_lacks_is_unsupported():
    assert examine(Scripted(), Mode.BURST).status == "unsupported"


TAKEN = Outcome(Ending.COMPUTED, outputs=(np.array([1], np.uint8),))
SIGNED = Outcome(Ending.COMPUTED, outputs=(np.array([-127], np.int8),))
REFUSED = Outcome(Ending.DECLINED, "not this one", Phase.SUPPORT)


@pytest.mark.parametrize(
    ("signed", "unsigned", "status", "words"),
    [
        (SIGNED, TAKEN, "pass", ""),
        (REFUSED, REFUSED, "unsupported", "not this one"),
        (REFUSED, TAKEN, "fail", "it takes this case in uint8, but not in int8: not this one"),
        (SIGNED, REFUSED, "fail", "it takes this case in int8, but not in uint8: not this one"),
        (REFUSED, LOST, "lost", "no phone"),
        (Outcome(Ending.INEXPRESSIBLE, "too old"), TAKEN, "unsupported", "too old"),
    ],
)
def test_in_coupling_a_driver_must_take_both_signs_or_neither(signed, unsigned, status, words):
    case = single("RELU", [tensor(U8, [1], 1)], expected(U8, [1], 1))
    session = DeviceSession.around(Scripted(signed, unsigned).__enter__(), Rules(retries=0))
    (finding,) = session.run(tasks_of([Mode.QUANTIZATION_COUPLING], Task.of(case).source, [case]))
    assert (finding.judgement.status, finding.judgement.message) == (status, words)
