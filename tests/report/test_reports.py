import io
from xml.etree import ElementTree

import pytest
from rich.console import Console

from harness.engine.resuming import describe_run
from harness.judge import Status
from harness.report import terminal
from harness.report.files import write_reports
from harness.report.progress import Progress
from harness.results.folder import RunFolder
from harness.results.records import Identity, Result

HOSTILE = "</script><img onerror=x>[/bold]\x1b[31m\x00"


def report(tmp_path, results, devices=("npu",)):
    folder = RunFolder.create(tmp_path)
    run = describe_run(["harness", "run"], "cts")
    run.devices = {name: Identity("nnapi", name, "accelerator", simulated=True) for name in devices}
    run.exit_code = 1
    folder.write_run(run)
    for result in results:
        folder.append(result)
    screen = io.StringIO()
    terminal.show(Console(file=screen, width=80), write_reports(folder), folder.path)
    return screen.getvalue(), (tmp_path / "index.html").read_text(), ElementTree.parse(tmp_path / "junit.xml")


def test_every_status_is_counted_in_every_report(tmp_path):
    results = [Result("s", status, "npu", status, "why", ("ADD",)) for status in Status]
    screen, page, junit = report(tmp_path, results)
    assert all(f"1 {status}" in text for status in Status for text in (screen, page))
    (suite,) = junit.getroot()
    assert [suite.get(name) for name in ("tests", "failures", "errors", "skipped")] == ["10", "1", "4", "4"]


def test_a_case_counts_under_its_subject_and_caveats_are_counted_apart(tmp_path):
    results = [
        Result("s", "a", "npu", Status.PASS, operations=("TILE",), computed_as="float32"),
        Result("s", "b", "npu", Status.PASS, operations=("CONV_2D", "SOFTMAX"), compared_nothing=True),
    ]
    screen, _, _ = report(tmp_path, results)
    rows = [line.split() for line in screen.splitlines()]
    assert ["TILE", "✓", "1"] in rows
    assert ["(several)", "✓", "1"] in rows
    assert "1 computed as float32, 1 with nothing to compare" in screen


def test_names_and_messages_stay_text(tmp_path):
    result = Result(HOSTILE, HOSTILE, HOSTILE, Status.FAIL, HOSTILE, (HOSTILE,), repeat=HOSTILE)
    screen, page, junit = report(tmp_path, [result], [HOSTILE])
    spelt = "</script><img onerror=x>[/bold]\\x1b[31m\\x00"
    assert spelt in screen
    assert junit.find(".//testcase").get("name") == spelt
    assert not [raw for raw in ("<img", "</script", "\x1b", "\x00") if raw in page]


@pytest.mark.parametrize("count", [1, 20])
def test_the_matrix_fits_80_columns(tmp_path, count):
    devices = [f"phone-{number:02}" for number in range(count)]
    results = [
        Result("s", "c", d, Status.UNSUPPORTED, "no", ("UNIDIRECTIONAL_SEQUENCE_LSTM",)) for d in devices
    ]
    screen, _, _ = report(tmp_path, results, devices)
    matrix = [line for line in screen.splitlines() if line.startswith("UNIDIRECTIONAL_SEQUENCE_LSTM")]
    assert "".join(matrix).count("○") == count
    assert max(map(len, matrix)) <= 80


def test_an_empty_run_still_has_reports(tmp_path):
    screen, page, junit = report(tmp_path, [])
    assert "no results" in screen
    assert "no results" in page
    assert junit.getroot().get("tests") == "0"


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_is_live_on_a_terminal_and_plain_elsewhere(monkeypatch, is_terminal):
    monkeypatch.delenv("CI", raising=False)
    monkeypatch.setenv("TERM", "xterm")
    screen = io.StringIO()
    with Progress(Console(file=screen, force_terminal=is_terminal, width=80)) as progress:
        progress.cases_loaded(2)
        progress.device_opened("npu", Identity("nnapi", "npu", "accelerator"))
        progress.result_recorded(Result("s", "c", "npu", Status.PASS))
    assert "1/2" in screen.getvalue()
    assert ("\x1b" in screen.getvalue()) is is_terminal
