"""`relaxed: true`, on a device that really computes float32 in float16."""

import numpy as np
import pytest

from harness.backends import Backend, Ending, Identity, Outcome
from harness.engine.session import DeviceSession, Rules
from harness.ir.signature import BOOL8, F32
from harness.judge import Profile
from tests.support.cli import harness, run, write_spec
from tests.support.graphs import entry, expected, single, tensor


class HalfPrecision(Backend):
    def open(self):
        return Identity("half", "NumPy in float16", "accelerator")

    def run(self, job):
        (graph,) = job.graphs
        function = {"MAXIMUM": np.maximum, "LESS": np.less}[graph.operations[0].type]
        with np.errstate(over="ignore"):
            answer = function(*(graph.operands[i].array().astype(np.float16) for i in graph.inputs))
        return Outcome(
            Ending.COMPUTED, outputs=(answer.astype(graph.operands[graph.outputs[0]].type.kind.dtype),)
        )


def status(case, **rules):
    with HalfPrecision(entry("backend: half")) as backend:
        return DeviceSession.around(backend, Rules(**rules)).check(case).judgement.status


def maximum(a, b, answer):
    return single("MAXIMUM", [tensor(F32, [a]), tensor(F32, [b])], expected(F32, [answer]))


@pytest.mark.parametrize(
    ("case", "relaxed"),
    [
        (maximum(0.1, 0, 0.1), "pass"),
        (maximum(0.1, 0, 0.2), "fail"),
        (single("LESS", [tensor(F32, [1]), tensor(F32, [1.0001])], expected(BOOL8, [True])), "pass"),
        (single("LESS", [tensor(F32, [1]), tensor(F32, [1])], expected(BOOL8, [True])), "fail"),
        (maximum(1e6, 0, 1e6), "unsupported"),
    ],
    ids=["rounded", "wrong", "a comparison that rounding turns", "a wrong expectation", "an overflow"],
)
def test_only_what_float16_explains_is_forgiven(case, relaxed):
    assert (status(case), status(case, relaxed=True)) == ("fail", relaxed)


def test_exact_stays_exact():
    assert status(maximum(0.1, 0, 0.1), relaxed=True, profile=Profile.EXACT) == "fail"


def test_reports_state_it_and_a_resumed_run_cannot_change_it(tmp_path):
    spec = write_spec(tmp_path / "a.mod.py")
    done = run(tmp_path, spec, "--device", "d", config="d: {backend: reference, relaxed: true}")
    assert done.statuses == {"pass": 1} and "float32 is judged as float16" in done.stdout
    assert "float32 is judged as float16" in (done.folder / "index.html").read_text()
    (tmp_path / "devices.yaml").write_text("devices:\n  d: {backend: reference}\n")
    resumed = harness("run", "--resume", done.folder, cwd=tmp_path)
    assert resumed.returncode == 2, resumed.stdout
