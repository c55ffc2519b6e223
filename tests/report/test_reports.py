import csv
import io
import re

import pytest
from markdown_it import MarkdownIt

from harness.judge import Phase, Status
from harness.report import markdown
from harness.report.text import percent
from harness.results.records import Identity, Problem, Result
from tests.report.runs import HOSTILE, SPELT, embedded, report, result
from tests.support.cli import harness, run, write_spec


def tags(reports):
    return {case.get("name"): [child.tag for child in case] for case in reports.junit.iter("testcase")}


def rows(reports):
    return list(csv.DictReader(io.StringIO(reports.csv)))


def test_every_status_is_counted_in_every_report(tmp_path):
    made = report(tmp_path, [result(status, status, "why") for status in Status])
    assert all(f"1 {status}" in text for status in Status for text in (made.screen, made.page, made.markdown))
    (suite,) = made.junit
    assert [suite.get(name) for name in ("tests", "failures", "errors", "skipped")] == ["10", "1", "4", "4"]
    assert sorted(row["status"] for row in rows(made)) == sorted(Status)


def test_a_case_counts_under_its_subject_and_caveats_are_counted_apart(tmp_path):
    results = [
        Result("s", "a", "npu", Status.PASS, operations=("TILE",), computed_as="float32"),
        Result("s", "b", "npu", Status.PASS, operations=("CONV_2D", "SOFTMAX"), compared_nothing=True),
    ]
    made = report(tmp_path, results)
    lines = [line.split() for line in made.screen.splitlines()]
    assert ["TILE", "✓", "1"] in lines
    assert ["CONV_2D", "+", "others", "✓", "1"] in lines
    for text in made.screen, made.page, made.markdown:
        assert "1 computed as float32, 1 with nothing to compare" in text


def test_coverage_and_correctness_are_separate_and_leave_out_what_proves_neither(tmp_path):
    statuses = ["pass"] * 3 + ["fail"] + ["unsupported", "fallback"] * 2 + ["skip", "lost"]
    results = [result(f"c{number}", status) for number, status in enumerate(statuses)]
    made = report(tmp_path, [*results, result("invalid", invalid=True, rejected_at=Phase.BUILD)])
    assert "coverage 50.0%, correctness 75.0%" in made.screen
    assert "| 50.0% | 75.0% |" in made.markdown
    assert "rejected as invalid at build" in made.xml


def test_a_share_is_never_rounded_to_all_or_to_none():
    shares = [percent(part, 100_000) for part in (0, 1, 99_999, 100_000)]
    assert [*shares, percent(0, 0)] == ["0%", "0.1%", "99.9%", "100%", "n/a"]


def test_every_report_gives_labels_diagnoses_substitutions_and_overrides(tmp_path):
    failure = result("a", "fail", "wrong", diagnosis=("truncates",), evidence="every error is one step low")
    made = report(
        tmp_path, [failure, result("b", computed_as="float32")], overrides={"npu": ["MEAN may be 2 off"]}
    )
    for words in "simulated", "truncates", "every error is one step low", "float32", "override":
        assert [words in text for text in made.texts] == [True] * 5, words
    assert all("MEAN may be 2 off" in text for text in made.texts if text is not made.csv)


def test_with_a_baseline_only_changes_are_red(tmp_path):
    now = {"known": "fail", "fixed": "pass", "broke": "crash", "dropped": "unsupported", "same": "pass"}
    made = report(tmp_path, [result(*each) for each in now.items()], {"known": "fail", "fixed": "fail"})
    assert tags(made) == {
        "known": ["skipped"],
        "fixed": ["failure"],
        "broke": ["error"],
        "dropped": ["failure"],
        "same": [],
    }
    for text in made.screen, made.page, made.markdown:
        assert "Differs from the baseline" in text
        assert "1 newly failing, 1 no longer taken, 1 newly passing; 1 expected failure" in text
        assert "fix: was fail (bug 7)" in text
    assert {row["case"]: row["change"] for row in rows(made) if row["change"]} == {
        "fixed": "fix",
        "broke": "regression",
        "dropped": "dropped",
    }


@pytest.mark.parametrize("expected", [None, "pass", "fail", "unsupported", "flaky"])
@pytest.mark.parametrize("fail_on_flaky", [False, True])
def test_junit_is_red_exactly_where_the_exit_code_is(tmp_path, expected, fail_on_flaky):
    for status in Status:
        baseline = expected and {"c": expected}
        made = report(tmp_path / status, [result("c", status)], baseline, fail_on_flaky=fail_on_flaky)
        is_red = (made.junit.get("failures"), made.junit.get("errors")) != ("0", "0")
        assert is_red == bool(made.summary.run.exit_code) == (not made.summary.is_green), status


def test_a_warning_is_shown_and_is_not_red(tmp_path):
    made = report(tmp_path, [result("c")], problems=[Problem("the phone is warm", 0)])
    assert "warning: the phone is warm" in made.screen
    assert all("the phone is warm" in text for text in (made.page, made.markdown, made.xml))
    assert (made.junit.get("errors"), made.summary.verdict) == ("0", "Passed")


def test_each_mode_of_a_case_is_a_test_of_its_own(tmp_path):
    made = report(tmp_path, [result("c"), result("c", "fail", mode="burst")])
    assert tags(made) == {"c": [], "c [burst]": ["failure"]}
    assert "ADD (uint8) in burst mode" in made.screen


def test_names_and_messages_stay_text(tmp_path):
    words = dict.fromkeys(["mode", "evidence", "repeat", "artifacts", "computed_as"], HOSTILE)
    failure = Result(HOSTILE, HOSTILE, HOSTILE, Status.FAIL, HOSTILE, (HOSTILE,), HOSTILE, **words)
    made = report(
        tmp_path / "run",
        [failure, Result(HOSTILE, "b", HOSTILE, Status.UNSUPPORTED, HOSTILE)],
        devices={HOSTILE: Identity(HOSTILE, HOSTILE, HOSTILE, details={HOSTILE: HOSTILE})},
        problems=[Problem(HOSTILE.replace("\n", ""), 2)],
        overrides={HOSTILE: [HOSTILE]},
        command=[HOSTILE],
    )
    line = SPELT.replace("\n", "\\n")
    assert not [raw for raw in ("\x1b", "\x00") for text in made.texts if raw in text]
    assert line in made.screen
    assert "\n::error" not in made.screen
    assert made.junit.find(".//testcase").get("name") == f"{SPELT} [{SPELT}]"
    assert "<img" not in made.page
    assert "<" not in embedded(made.page)
    assert made.page.count("</script") == 3  # the theme, the data and the views
    assert rows(made)[0]["case"] == f"'{line}"
    assert not [cell for row in rows(made) for cell in row.values() if cell.startswith("=")]
    assert [path.name for path in tmp_path.iterdir()] == ["run"]

    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    inline = [child for token in parser.parse(made.markdown) for child in token.children or ()]
    assert line in [child.content for child in inline]
    assert {child.content for child in inline if child.type == "html_inline"} == {"<br>"}
    assert not {child.type for child in inline} & {"link_open", "image", "em_open"}


def test_the_summary_fits_github_and_says_what_it_left_out(tmp_path, monkeypatch):
    monkeypatch.setattr(markdown, "LIMIT_BYTES", 3000)
    made = report(tmp_path, [result(f"c{n}", "fail", "2 elements wrong", f"OP_{n}") for n in range(100)])
    assert 2000 < len(made.markdown.encode()) <= 3000
    assert "left out to fit" in made.markdown


def test_an_empty_run_still_has_reports_and_is_no_pass(tmp_path):
    made = report(tmp_path, [])
    assert all("no results" in text for text in (made.screen, made.page, made.markdown))
    assert (made.junit.get("tests"), rows(made), made.summary.verdict) == ("0", [], "Nothing ran")


def test_an_unfinished_run_of_bare_results_has_reports(tmp_path):
    made = report(tmp_path, [Result("s", "c", "npu", Status.FAIL)], devices={}, exit_code=None)
    assert all("Not finished" in text for text in (made.screen, made.page, made.markdown))
    assert re.search(r"^\(unknown\) +✗ 1$", made.screen, re.MULTILINE)
    assert "the run did not finish" in made.xml


def test_the_command_rebuilds_the_same_reports_and_adds_history(tmp_path):
    spec = write_spec(tmp_path / "a.mod.py")
    run(tmp_path, spec, "--device", "reference")
    done = run(tmp_path, write_spec(spec, [5, 30]), "--device", "reference", "--history", ".")
    assert "first seen in this run, on NumPy reference" in done.stdout
    files = [done.folder / name for name in ("index.html", "junit.xml", "summary.md", "results.csv")]
    before = [file.read_bytes() for file in files]
    for file in files:
        file.unlink()
    again = harness("report", done.folder, "--history", tmp_path)
    assert (again.returncode, again.stdout) == (0, done.stdout)
    assert [file.read_bytes() for file in files] == before


@pytest.mark.parametrize(
    ("arguments", "message"), [([], "is not a run folder"), (["--history", "absent"], "is not a folder")]
)
def test_the_command_refuses_what_is_not_there(tmp_path, arguments, message):
    done = harness("report", ".", *arguments, cwd=tmp_path)
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [])
    assert message in done.stderr
