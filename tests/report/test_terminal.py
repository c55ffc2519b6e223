import io
import queue
import re
from types import SimpleNamespace

import pytest
from rich.console import Console

from harness.report import progress, terminal
from harness.report.summary import Summary
from tests.report.runs import make_run, npu, report, result

LONGEST = "UNIDIRECTIONAL_SEQUENCE_LSTM"


@pytest.fixture(autouse=True)
def at_a_desk(monkeypatch):
    for name in "CI", "NO_COLOR":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TERM", "xterm")


def on_a_terminal(folder, encoding="utf-8"):
    screen = io.TextIOWrapper(io.BytesIO(), encoding)
    terminal.show(Console(file=screen, force_terminal=True, width=80), Summary.read(folder), folder.path)
    return screen.buffer.getvalue().decode(encoding)


@pytest.mark.parametrize("count", [1, 20, 60])
def test_everything_but_the_path_fits_80_columns(tmp_path, count):
    results = [result("c", "fail", "so very wrong " * 9, LONGEST, device=f"phone-{n}") for n in range(count)]
    *lines, _ = re.sub(r"\x1b\[[\d;]*m", "", on_a_terminal(make_run(tmp_path, results))).splitlines()
    assert "".join(line for line in lines if line.startswith(LONGEST)).count("✗") == count
    assert max(map(len, lines)) <= 80
    assert sum(bool(re.match(r"([A-Z]+ )?phone-\d+: npu", line)) for line in lines) == count


def test_a_long_matrix_shows_only_the_operations_that_need_attention(tmp_path):
    results = [result(f"c{n}", "fail" if n == 7 else "pass", operation=f"OP_{n}") for n in range(50)]
    lines = [" ".join(line.split()) for line in report(tmp_path, results).screen.splitlines()]
    assert lines[2:5] == ["OP_7 ✗ 1", "(49 other operations) ✓ 49", "Total ✗ 1 ✓ 49"]


def test_no_color_and_an_ascii_terminal_are_honoured(tmp_path, monkeypatch):
    folder, colour = make_run(tmp_path, [result("c", "fail")]), re.compile(r"\x1b\[(\d;)?3\dm")
    assert colour.search(on_a_terminal(folder))
    assert "X 1" in on_a_terminal(folder, "ascii")
    monkeypatch.setenv("NO_COLOR", "1")
    assert not colour.search(on_a_terminal(folder))


@pytest.mark.parametrize(
    ("is_terminal", "ci", "is_live"), [(True, "", True), (False, "", False), (True, "1", False)]
)
def test_progress_gives_rate_and_time_left_live_or_in_plain_lines(monkeypatch, is_terminal, ci, is_live):
    monkeypatch.setenv("CI", ci)
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(progress, "time", clock)
    screen = io.StringIO()
    shown = progress.Progress(Console(file=screen, force_terminal=is_terminal, width=80))
    with shown:
        shown.cases_loaded(230)
        shown.device_opened("npu", npu())
        for number in range(50):
            clock.now = 25.5 * (number + 1) / 50
            shown.result_recorded(result("c"))
    assert re.search(r"50/230.*2\.0/s.*1:30 left", screen.getvalue())
    assert ("\x1b" in screen.getvalue()) is is_live
    assert is_live or len(screen.getvalue().splitlines()) == 1


def test_plain_progress_goes_on_while_no_result_comes(monkeypatch):
    monkeypatch.setattr(progress, "_PLAIN_PERIOD_SECONDS", 0.001)
    lines = queue.Queue()
    shown = progress.Progress(Console(file=SimpleNamespace(write=lines.put, flush=lambda: None)))
    with shown:
        shown.cases_loaded(2)
        shown.device_opened("npu", npu())
        assert [lines.get(timeout=60) for _ in range(3)] == ["npu: 0/2 (no results)\n"] * 3
