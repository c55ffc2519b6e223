"""What can only be said of the whole session. With xdist, this runs in the controller alone."""

from collections.abc import Generator

import msgspec
import pytest

from harness._pytest.collection import Collection
from harness._pytest.settings import PluginOptions
from harness.engine.session import UNOPENED
from harness.judge import Status
from harness.report.summary import printable
from harness.results.records import Identity, Result
from harness.results.score import Score


class Verdicts:
    def __init__(self, settings: PluginOptions, collection: Collection) -> None:
        self._collection = collection
        self._run = settings.run
        self._score = Score(settings.run, settings.rules.baseline)
        self._flaky: list[str] = []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "setup" and (column := getattr(report, "harness_column", "")):
            self._run.selected_cases += 1
            self._run.devices.setdefault(column, UNOPENED)  # even if a marker skips all its tests
        result, identity = _carried_by(report)
        if result:
            self._score.add(result)
            if identity and identity != UNOPENED:
                self._run.devices[result.device] = identity
            if result.status is Status.FLAKY:
                self._flaky.append(f"FLAKY {report.nodeid} - {result.message}")

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        result, _ = _carried_by(report)
        return ("flaky", "f", "FLAKY") if report.passed and result and result.status is Status.FLAKY else None

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        """Each problem is reported as an error, so that the JUnit file is no greener than the exit code."""
        outcome = yield
        if terminal := session.config.pluginmanager.get_plugin("terminalreporter"):
            terminal.ensure_newline()
        option = session.config.option
        problems = list(self._collection.missing)
        ran = session.testscollected and not (option.collectonly or option.setuponly)
        if ran and (self._run.selected_cases or not problems):
            problems += [problem.message for problem in self._score.problems() if problem.exit_code]
        if problems:
            report = pytest.CollectReport("npu-harness", "failed", printable("\n".join(problems)), [])
            session.config.hook.pytest_collectreport(report=report)
        return outcome

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        devices = [f"{column}: {identity}" for column, identity in sorted(self._run.devices.items())]
        if devices:
            terminalreporter.write_sep("=", "npu-harness")
            terminalreporter.write_line(printable("\n".join(devices + self._flaky)))


def _carried_by(report: pytest.TestReport) -> tuple[Result | None, Identity | None]:
    if text := getattr(report, "harness_result", ""):
        return msgspec.json.decode(text, type=tuple[Result, Identity | None])
    return None, None
