import numpy as np
import pytest
from msgspec.structs import replace

from harness.backends import Ending, Outcome
from harness.engine.verdict import judge
from harness.ir.signature import F32
from harness.judge import Phase
from tests.support.graphs import expected, single, tensor

CASE = single("ABS", [tensor(F32, [-1])], expected(F32, [1]))
RIGHT = (np.ones(1, np.float32),)

# The status of a valid case, and of one that is invalid on purpose.
STATUSES = {
    Ending.COMPUTED: ("pass", "fail"),
    Ending.DECLINED: ("unsupported", "pass"),
    Ending.ERROR: ("error", "pass"),
    Ending.OVERFLOWED: ("fail", "pass"),
    Ending.GAVE_UP: ("timeout", "pass"),
    Ending.INEXPRESSIBLE: ("unsupported", "unsupported"),
    Ending.FALLBACK: ("fallback", "fallback"),
    Ending.CRASHED: ("crash", "crash"),
    Ending.TIMED_OUT: ("timeout", "timeout"),
    Ending.LOST: ("lost", "lost"),
}


@pytest.mark.parametrize("ending", Ending)
def test_each_ending_has_its_status_even_with_the_right_outputs(ending):
    outcome = Outcome(ending, phase=Phase.COMPILE, outputs=RIGHT)
    valid, invalid = judge(CASE, outcome), judge(replace(CASE, expect_failure=True), outcome)
    assert (valid.status, invalid.status) == STATUSES[ending]
    assert (valid.rejected_at, invalid.rejected_at) == (None, "compile" if invalid.status == "pass" else None)
    assert valid.message or valid.status == "pass"


def test_an_unwritten_output_fails_unless_it_is_ignored():
    outcome = Outcome(Ending.COMPUTED, outputs=RIGHT, unwritten=(0,))
    assert judge(CASE, outcome).status == "fail"
    ignoring = judge(single("ABS", [tensor(F32, [-1])], replace(expected(F32, [1]), ignored=True)), outcome)
    assert (ignoring.status, ignoring.compared_nothing) == ("pass", True)
