"""A finding's card describes what the filters let through, and has a bug report for the vendor."""

import re
import shlex

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from harness.cli import main
from harness.judge.status import Severity
from harness.report.bug_report import bug_report, is_reportable
from harness.report.files import write_reports
from harness.report.summary import Summary
from harness.report.text import without_paths
from harness.results.folder import RunFolder
from harness.results.records import Identity
from tests.report.runs import make_run, result

MESSAGE = 'output "/layer/Add_0" has 3 of 9 elements wrong; the worst is at [0, 2]: got 7, expected 1 (±1)'
CONDITION = "fails in all 3 cases with a stride above 1, and passes in the other 40"


def wrong(case, operation="ADD", kind="uint8", device="npu", **fields):
    fields = {"diagnosis": ("pad-with-zero",), "severity": Severity.WRONG} | fields
    repeat = fields.pop("repeat", f"harness run s.mod.py --case {case} --device {device}")
    return result(case, "fail", MESSAGE, operation, kind, device, repeat=repeat, **fields)


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    home = tmp_path_factory.mktemp("nights")
    old = [wrong("old1"), wrong("old2")]
    new = [wrong("mul", "MUL"), wrong("signed", kind="int8"), wrong("old1", device="rival")]
    kinds = "int8", "int8", "float32"
    new += [
        wrong(f"c{n}", "CONV_2D", kind, condition=CONDITION, diagnosis=()) for n, kind in enumerate(kinds)
    ]
    passed = [result(each.case, device=each.device) for each in new]
    make_run(home / "monday", old + passed, started="2001-01-01")
    folder = make_run(home / "tuesday", [*old, *new, result("fine", operation="SUB")], expectations={})
    write_reports(folder, home)
    return folder


@pytest.mark.parametrize(
    ("filters", "title", "count", "since"),
    [
        ("", "ADD, MUL (uint8, int8)", 5, "first seen in monday.*; 3 of them began in this run"),
        ("operation=MUL", "MUL (uint8)", 1, "^first seen in this run"),
        ("type=int8&operation=ADD", "ADD (int8)", 1, "^first seen in this run"),
        ("device=rival", "ADD (uint8)", 1, "^first seen in this run"),
        ("q=old2", "ADD (uint8)", 1, "first seen in monday.*that has it$"),
    ],
)
def test_a_card_describes_what_is_shown(visit, night, filters, title, count, since):
    card = visit(night, f"view=findings&{filters}").locator(".finding").first
    expect(card.locator("h3")).to_have_text(title)
    expect(card.locator(".chip")).to_contain_text(f"✗ {count} fail")
    expect(card.locator(".since")).to_have_text(re.compile(since))


def test_a_card_leads_with_its_condition_whose_counts_go_with_a_filter(visit, night):
    page = visit(night, "view=findings&operation=CONV_2D")
    expect(page.locator(".finding h3")).to_have_text(f"CONV_2D (int8, float32) {CONDITION}")
    expect(page.locator(".finding > :first-child .tag")).to_have_text("wrong")
    page.select_option("[name=type]", "float32")
    expect(page.locator(".finding h3")).to_have_text(
        "CONV_2D (float32) fails in all cases with a stride above 1"
    )


def test_a_search_says_whether_anything_matches(visit, night):
    page = visit(night, "view=findings")
    for words, cards in ("rival", 1), ("regression", 2), ("zebra", 0):
        page.get_by_label("Search").fill(words)
        expect(page.locator(".finding")).to_have_count(cards)
    expect(page.locator(".nothing")).to_have_text("No result matches.")
    page.get_by_label("Search").fill("fine")
    expect(page.locator(".nothing")).to_have_text("Nothing but passes here.")


def test_a_bug_report_is_copied_by_keyboard_and_is_of_one_device(visit, night):
    page = visit(night, "view=findings", permissions=["clipboard-read", "clipboard-write"])
    card = page.locator(".finding").first
    expect(card).to_contain_text("Cause: pad-with-zero (")
    card.locator("summary").press("Enter")
    expect(card.locator("code")).to_contain_text("4 failed in this way")
    assert "rival" not in card.locator("code").inner_text()
    card.locator("select").select_option("rival")
    card.get_by_role("button", name="Copy").press("Enter")
    expect(card.get_by_role("button", name="Copied")).to_be_visible()
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied.startswith("# ADD (uint8): wrong results on npu (accelerator, simulated)\n")
    assert "harness reduce s.mod.py --case old1 --device rival --out reproducer" in copied


def report_of(path, failure, **fields):
    summary = Summary.read(make_run(path, [failure, result("fine")], **fields))
    return bug_report(summary.findings[0], "npu", summary)


def test_a_bug_report_has_the_facts_and_nothing_of_this_host(tmp_path):
    details = {"version": "7.1", "library": "/home/me/sdk/libnpu.so", "serial": "SECRET"}
    repeat = "harness run /home/me/work/specs/s.mod.py --case a --device npu --config /home/me/devices.yaml"
    failure = wrong("a", condition=CONDITION, repeat=repeat, evidence="see /home/me/log.txt")
    devices = {"npu": Identity("nnapi", "acme", "accelerator", True, details)}
    text = report_of(tmp_path, failure, devices=devices, directory="/home/me/work")
    for line in (
        f"- Condition: {CONDITION}",
        "- Severity: wrong, further off than rounding explains",
        "- Counts: 1 failed in this way. Of 2 tests of that operation that the device took, 1 passed",
        "- Expected: 1 at [0, 2]\n- Got: 7",
        f"- In full: {MESSAGE}",
        "- Note: a simulated driver, and no real device",
        "- version: 7.1\n- library: libnpu.so",
        "    harness reduce specs/s.mod.py --case a --device npu --config devices.yaml --out reproducer",
    ):
        assert f"\n{line}\n" in text
    assert "- Likely cause: pad-with-zero (" in text
    assert "with npu-harness " in text
    assert not [word for word in ("/home", "SECRET") if word in text]


@pytest.mark.parametrize(
    ("spec", "case", "flags", "command", "warns"),
    [
        ("s.mod.py", "a", "--variations auto", "reduce s.mod.py --case a --device npu", False),
        ("s.mod.py", "a", "--modes burst", "run s.mod.py --case a --device npu --modes burst", False),
        (
            "m.onnx",
            "m_001_Add",
            "--input=../x.npy",
            "reduce m.onnx --case m_001_Add --device npu --input=x.npy",
            True,
        ),
        ("m.tflite", "m_step_whole", "", "locate m.tflite --device npu --signature=step --scrub", False),
        ("m.onnx", "m_whole", "--against=f.onnx", "locate m.onnx --device npu --scrub", False),
    ],
)
def test_the_command_suits_the_failure(tmp_path, spec, case, flags, command, warns):
    failure = replace(wrong(case, repeat=f"harness run {spec} --case {case} --device npu {flags}"), spec=spec)
    text = report_of(tmp_path, failure)
    assert f"\n    harness {command} --out reproducer\n" in text
    assert ("real weights" in text) == warns


def test_the_command_makes_a_file_that_fails_too(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config = "devices: {npu: {backend: reference, faults: [pool-divisor-counts-padding]}}"
    (tmp_path / "devices.yaml").write_text(config)
    case = "average_pool_2d_explicit_nchw"
    assert (
        main(
            [
                "run",
                "bundled:average_pool_2d.mod.py",
                "--case",
                case,
                "--device",
                "npu",
                "-j",
                "1",
                "--out",
                "run",
            ]
        )
        == 1
    )
    summary = Summary.read(RunFolder(tmp_path / "run"))
    (line,) = re.findall("(?m)^    harness (.*)", bug_report(summary.findings[0], "npu", summary))
    assert main([*shlex.split(line), "--tries", "5"]) == 0
    assert main(["run", "reproducer/reduced.cases.json", "--device", "npu", "-j", "1"]) == 1


def test_what_is_not_the_device_s_fault_has_no_bug_report(tmp_path):
    results = [
        result("spec", "error", "the spec is invalid", broken_rule="no"),
        result("model", "fail", "Quantisation lost it, and not the device: on the reference too", "MUL"),
        result("declined", "unsupported"),
        result("died", "crash", operation="SUB"),
    ]
    findings = Summary.read(make_run(tmp_path, results)).findings
    assert [each.example.case for each in findings if is_reportable(each)] == ["died"]


@pytest.mark.parametrize(
    ("text", "public"),
    [
        ("cannot open '/tmp/a/b.so': no", "cannot open 'b.so': no"),
        ('File "/home/me/x.py", in ~/sdk/y.so or ../z/w', 'File "x.py", in y.so or w'),
        ("path=/opt/sdk/lib.so:/opt/other/l.so", "path=lib.so:l.so"),
        ("google/husky/husky:14/UD1A/1:user/keys 1/256", "google/husky/husky:14/UD1A/1:user/keys 1/256"),
    ],
)
def test_paths_lose_their_folders(text, public):
    assert without_paths(text) == public
