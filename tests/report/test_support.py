"""What a device takes: the counts, the files and the view."""

import csv

import pytest
from playwright.sync_api import expect

from harness.cli import main
from harness.judge.status import Phase, Severity, Status
from harness.report.files import write_reports
from harness.report.summary import Summary
from harness.report.support import Outcome, reason_of
from harness.results.folder import RunFolder
from harness.results.records import Identity, Result
from tests.report.runs import HOSTILE, make_run, result

DECLINED = "the driver does not support it in this form"


def cases(operation, kind="int8", **counts):
    return [
        result(f"{operation}_{kind}_{status}{n}", status, DECLINED * (status != "pass"), operation, kind)
        for status, count in counts.items()
        for n in range(count)
    ]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    results = [
        *cases("ADD", **{"pass": 2}),
        *cases("CONV_2D", unsupported=1, **{"pass": 9}),
        *cases("CONV_2D", "float32", **{"pass": 3}),
        *cases("DIV", fallback=3, **{"pass": 1}),
        *cases("EXP", unsupported=2),
        *cases("MUL", fail=1, **{"pass": 9}),
        result("near", "fail", operation="POW", severity=Severity.IMPRECISE),
        result("ours", "unsupported", "no /home/me/lib/x.so", "SIN", not_offered=True),
        result("other", operation="TANH", device="gpu"),
    ]
    details = {"version": "1.0", "serial": "SECRET", "library": "/home/me/lib/x.so"}
    devices = {"npu": Identity("nnapi", "acme", "accelerator", details=details, emulator=True)}
    folder = make_run(tmp_path_factory.mktemp("support"), results, devices=devices)
    write_reports(folder)
    return folder


def rows(folder):
    with (folder.path / "support.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_each_operation_and_type_has_its_level(run):
    assert [(x["device"], x["operation"], x["type"], x["support"]) for x in rows(run)] == [
        ("npu", "ADD", "int8", "supported"),
        ("npu", "CONV_2D", "float32", "supported"),
        ("npu", "CONV_2D", "int8", "mostly"),
        ("npu", "DIV", "int8", "partly"),
        ("npu", "EXP", "int8", "not taken"),
        ("npu", "MUL", "int8", "faulty"),
        ("npu", "POW", "uint8", "imprecise"),
        ("npu", "SIN", "uint8", "not tested"),
        ("gpu", "TANH", "uint8", "supported"),
    ]
    assert rows(run)[3].items() >= {"right": "1", "refused": "3", "reasons": "Left to the CPU (3)"}.items()
    assert rows(run)[0]["labels"] == "vendor's emulator"


def test_the_markdown_can_be_published(run):
    text = (run.path / "support.md").read_text("utf-8")
    assert "| CONV_2D | ◕ mostly 12/13 | ✓ supported 3/3 | ◕ mostly 9/10 |  |" in text
    assert "**Declined in this form** (3 cases): EXP, CONV_2D" in text
    assert "emulator on a host, and not the chip" in text
    assert "version: 1.0" in text
    assert "SECRET" not in text
    assert "/home" not in text


@pytest.mark.parametrize(
    ("outcome", "message"),
    [
        ("NOT_TESTED", "a limit of the harness's converter, not of ONNX: it is too long"),
        ("NOT_TESTED", "a limit of the target: TFLite has no operator for HEATMAP_MAX_KEYPOINT"),
        ("NOT_TESTED", "a limit of TFLite, which kept PAD from the delegate: no"),
        ("NOT_TESTED", "the delegate leaves the helper TRANSPOSE (int8) to the CPU"),
        ("NOT_TESTED", "it is wrong on ONNX Runtime (CPU) too, so the device is not blamed. Here: x"),
        ("NOT_TESTED", "its values exceed 65,504, which a relaxed device cannot hold"),
        ("NOT_TESTED", "the runtime lacks ANeuralNetworksBurst_create"),
        ("REFUSED", "the delegate leaves the helper TRANSPOSE (int8), CONV_2D (int8) to the CPU"),
        ("REFUSED", "a limit of the target: TFLite refused the model: no"),
        (
            "REFUSED",
            "a limit of the target: [ONNXRuntimeError] : 9 : Could not find an implementation for Erf",
        ),
        ("REFUSED", "tosa-converter-for-tflite leaves tfl.gather unconverted"),
        ("REFUSED", DECLINED),
    ],
)
def test_an_earlier_release_s_messages_say_whose_limit_it_is(outcome, message):
    assert reason_of(result("a", "unsupported", message)).outcome is Outcome[outcome]


def test_only_what_shows_an_operation_s_support_counts_and_each_case_once(tmp_path):
    results = [
        result("a"),
        result("a", "unsupported", "the driver keeps no compilation cache", mode="cached"),
        result("b"),
        result("b", "crash", mode="burst"),
        result("c", computed_as="float32"),
        result("invalid", invalid=True, rejected_at=Phase.SUPPORT),
        result("broken", "fail", broken_rule="no"),
        result("blind", compared_nothing=True),
        result("skipped", "skip"),
        Result("s", "pair", "npu", Status.FAIL, "", ("ADD", "MUL"), "uint8"),
    ]
    (row,) = Summary.read(make_run(tmp_path, results)).support.of("npu").cells.values()
    assert (row["uint8"].counts, row["uint8"].is_substituted) == ([0, 1, 0, 2, 0, 2], True)


def test_a_run_records_what_never_reached_the_device(tmp_path):
    out = tmp_path / "run"
    chosen = "bundled:detection.mod.py", "-k", "HEATMAP_MAX_KEYPOINT"
    main(["run", *chosen, "--device", "tflite", "-j", "1", "--out", str(out)])
    assert {each.not_offered for each in RunFolder(out).read_results()} == {True}
    assert {each["support"] for each in rows(RunFolder(out))} == {"not tested"}


def test_names_stay_text_in_both_files(tmp_path):
    folder = make_run(tmp_path, [result("a", "unsupported", HOSTILE, HOSTILE, HOSTILE, HOSTILE)])
    write_reports(folder)
    assert {rows(folder)[0][name][:2] for name in ("device", "operation", "type")} == {"'="}
    assert "<img" not in (tmp_path / "support.md").read_text("utf-8")


def test_the_view_tells_rows_apart_without_colour_and_prints_alone(visit, run):
    page = visit(run, "view=support", viewport={"width": 390, "height": 800})
    expect(page.locator(".support h2").first).to_have_text("What does npu take?vendor's emulator")
    words = ["✓supported 2/2", "◕mostly 12/13", "◔partly 1/4", "○not taken 0/2", "✗faulty 9/10"]
    expect(page.locator(".overall")).to_have_text([*words, "≈imprecise 0/1", "?not tested"])
    expect(page.locator(".why").first).to_have_text("Declined in this form: 1 case, in int8.")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.locator("#level-partly").press("Enter")
    expect(page.locator(".support-table tbody th")).to_have_text(["DIV"])
    expect(page.locator("#level-partly")).to_be_focused()
    page.emulate_media(media="print")
    printed = page.inner_text("body")
    assert "acme" in printed
    assert not [word for word in ("harness run", "gpu", "SECRET", "/home") if word in printed]
    page.emulate_media(media="screen")
    page.get_by_role("link", name="gpu").press("Enter")
    page.get_by_role("link", name="TANH").press("Enter")
    expect(page.locator(".results tbody a")).to_have_text(["other"])
