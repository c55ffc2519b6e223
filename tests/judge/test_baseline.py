import pytest

from harness.judge import Status
from harness.judge.baseline import Baseline, Entry, change_between


@pytest.mark.parametrize(
    ("expected", "actual", "change"),
    [
        ("pass", "pass", None),
        ("fail", "fail", None),
        ("pass", "fail", "regression"),
        ("unsupported", "crash", "regression"),
        ("fail", "pass", "fix"),
        ("unsupported", "pass", "fix"),
        ("pass", "unsupported", "dropped"),
        ("pass", "fallback", "dropped"),
        ("pass", "skip", "dropped"),
        ("fail", "crash", "changed"),
        ("fail", "unsupported", "changed"),
        ("pass", "lost", None),
        ("pass", "flaky", None),
        ("flaky", "pass", None),
        ("flaky", "timeout", None),
        ("flaky", "unsupported", "dropped"),
        ("lost", "pass", None),
    ],
)
def test_changes(expected, actual, change):
    assert change_between(Status(expected), Status(actual)) == change


def test_an_entry_is_for_one_case_device_and_mode_whatever_path_was_typed():
    baseline = Baseline([Entry("c", "d", "burst", "", Status.FAIL)])
    keys = [
        ("a/x", "c", "d", "burst"),
        ("x", "c", "d", "burst"),
        ("x", "c", "d", "sync"),
        ("x", "c", "e", "burst"),
    ]
    assert [baseline.expected(*key) for key in keys] == ["fail", "fail", "pass", "pass"]


def test_a_spec_tells_cases_of_one_name_apart():
    baseline = Baseline([Entry("c", "d", "sync", "V1_0/x.mod.py", Status.FAIL)])
    specs = ["V1_0/x.mod.py", "specs/V1_0/x.mod.py", "x.mod.py", "V1_2/x.mod.py"]
    assert [baseline.expected(spec, "c", "d") for spec in specs] == ["fail", "fail", "fail", "pass"]
