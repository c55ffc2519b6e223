"""A finding dates from when its own cause appeared."""

import pytest

from harness.judge.status import Severity
from harness.results.records import Fit
from tests.report.runs import Reports, make_run, npu, result


def wrong(*diagnosis, count=3, **fields):
    return result("a", "fail", f'output "o" has {count} of 9 elements wrong', diagnosis=diagnosis, **fields)


def nights(home, *results):
    for day, each in enumerate(results, 1):
        facts = {"devices": {"npu": npu(f"{day}.0")}, "started": f"2031-05-0{day}"}
        folder = make_run(home / f"night{day}", [each], **facts)
    return Reports(folder, home)


def test_a_new_cause_is_new_in_every_report(tmp_path):
    made = nights(tmp_path, wrong("pad-with-zero"), wrong("pad-with-zero"), wrong("channel-tail"))
    since = made.summary.history.since(made.summary.results)
    assert since == (
        "first seen in this run, on npu 3.0; before that it failed in another way (pad-with-zero); "
        'since night2, its version was "2.0" and is now "3.0"'
    )
    for text in made.screen, made.page, made.markdown, made.xml:
        assert since.partition("; since")[0] in text
        assert "first seen in night" not in text


@pytest.mark.parametrize(
    ("then", "now", "is_old"),
    [
        (wrong(count=1), wrong(count=2), True),
        (wrong("a", "b"), wrong("b"), True),
        (wrong(count=1, fits=(Fit("a", 9, ""),)), wrong("a"), True),
        (wrong(), wrong("a", severity=Severity.WRONG), True),  # an earlier release named neither
        (result("a", "crash", "process 17 died"), result("a", "crash", "process 90 died"), True),
        (wrong(count=1), wrong("a"), False),
        (wrong("a", count=1), wrong(), False),
        (wrong(severity=Severity.IMPRECISE), wrong(severity=Severity.WRONG), False),
        (result("a", "crash", "it died"), wrong(), False),
        (result("a", "error", "out of memory"), result("a", "error", "bad data"), False),
    ],
)
def test_what_counts_as_the_same_cause(tmp_path, then, now, is_old):
    since = nights(tmp_path, then, now).summary.history.since([now])
    assert since.startswith("first seen in night1" if is_old else "first seen in this run")
