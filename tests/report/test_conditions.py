"""How the reports show conditions, severities and effective bits."""

import csv
import io

from msgspec.structs import replace

from harness.judge.status import Severity
from harness.results.records import Fit
from tests.report.runs import HOSTILE, report, result

DILATED = "fails in all 2 int8 cases with a dilation above 2, and passes in 9 of the other 14"
BATCHED = "fails in all 2 cases with a batch above 1, and passes in 9 of the other 14"


def wrong(case, condition="", severity=Severity.WRONG, **fields):
    message = "it has 3 of 4 elements wrong"
    return result(case, "fail", message, "CONV_2D", severity=severity, condition=condition, **fields)


def test_findings_go_by_their_conditions_across_devices_and_graphs(tmp_path):
    pair = replace(wrong("a_pair", f"CONV_2D alone {DILATED}"), operations=("CONV_2D", "RELU"))
    elsewhere = wrong("d", DILATED.replace("all 2", "7 of the 8"), device="dsp")
    results = [pair, wrong("d", DILATED), elsewhere, wrong("b1", BATCHED), wrong("b2", BATCHED), wrong("x")]
    dilated, batched, other = report(tmp_path / "run", results).summary.findings
    assert dilated.conditions == [
        f"on npu, CONV_2D {DILATED}",
        f"on dsp, CONV_2D {elsewhere.condition}",
    ]
    assert (len(dilated.results), dilated.example.case) == (3, "d")
    assert (batched.conditions, other.conditions) == ([BATCHED], [])


def test_the_example_is_one_whose_diagnosis_is_convincing(tmp_path):
    results = [
        wrong(name, BATCHED, diagnosis=("first-batch",), fits=(Fit("first-batch", bits, ""),))
        for name, bits in [("a", 3), ("b", 40)]
    ]
    (finding,) = report(tmp_path / "run", results).summary.findings
    assert finding.example.case == "b"


def test_a_cause_that_few_of_a_findings_failures_have_does_not_lead_it(tmp_path):
    named = [wrong(name, BATCHED, diagnosis=("first-batch",)) for name in "yz"]
    for others, lead in [("ab", ("first-batch",)), ("abc", ())]:
        results = named + [wrong(name, BATCHED) for name in others]
        (finding,) = report(tmp_path / others, results).summary.findings
        assert finding.example.diagnosis == lead


def test_a_diagnosis_that_many_operations_share_stays_one_finding(tmp_path):
    results = [
        replace(wrong(name, BATCHED, diagnosis=("first-batch",)), operations=(name,)) for name in "ABCDE"
    ]
    (finding,) = report(tmp_path / "run", results).summary.findings
    assert finding.conditions == [*(f"{name} {BATCHED}" for name in "ABC"), "and 2 more"]


def test_every_report_has_the_condition_and_puts_wrong_before_imprecise(tmp_path):
    slight = [wrong(f"a_slight_{n}", severity=Severity.IMPRECISE, effective_bits=11.5) for n in range(3)]
    results = [*slight, wrong("z_gross", BATCHED, classes="UNSEEN"), result("fine", effective_bits=15.0)]
    reports = report(tmp_path / "run", results)
    for text in reports.texts:
        assert BATCHED in " ".join(text.split())
        assert "11.5" in text
        assert "UNSEEN" not in text
    for text in (reports.screen, reports.page, reports.xml, reports.markdown):
        assert text.index("fail (wrong)") < text.index("fail (imprecise)")
    assert "effective bits of 4 16-bit results: 11.5 at the median and 11.5 at least" in reports.screen
    rows = list(csv.DictReader(io.StringIO(reports.csv)))
    assert [row["severity"] for row in rows] == ["wrong", "imprecise", "imprecise", "imprecise", ""]
    assert (rows[0]["condition"], rows[-1]["effective_bits"]) == (BATCHED, "15.0")


def test_a_condition_is_only_text(tmp_path):
    reports = report(tmp_path / "run", [wrong("case", HOSTILE)])
    assert "<img" not in reports.page + reports.markdown + reports.xml
    assert next(csv.DictReader(io.StringIO(reports.csv)))["condition"].startswith("'=")
