"""One test: one task on one column."""

from pathlib import Path
from typing import Any

import pytest

from harness.diagnosis import Diagnoser
from harness.engine.session import UNOPENED, DeviceSession
from harness.engine.tasks import Task
from harness.ir.modes import Mode
from harness.ir.subject import subject_operations
from harness.judge import Status
from harness.judge.baseline import change_between
from harness.report.findings import diagnosis_of
from harness.report.summary import printable
from harness.results.records import Result, Run
from harness.results.score import Score


class CaseItem(pytest.Item):
    def __init__(
        self, *, task: Task, device: DeviceSession, run: Run, diagnoser: Diagnoser, **arguments: Any
    ) -> None:
        super().__init__(**arguments)
        self.device = device
        self.result: Result | None = None
        self._task, self._run, self._diagnoser = task, run, diagnoser
        self.extra_keyword_matches.update((task.source.spec, *subject_operations(task.case)))
        self.add_marker("harness")

    @staticmethod
    def name_for(task: Task, column: str) -> str:
        mode = "" if task.mode is Mode.SYNC else f"-{task.mode}"
        return printable(f"{task.case.name}[{column}{mode}]".replace("\n", r"\n"))

    def runtest(self) -> None:
        (finding,) = self.device.run([self._task])
        result = self.result = finding.result(self.device.column, self._diagnoser)
        self.user_properties.append(("status", str(result.status)))
        if finding.identity is not UNOPENED:
            self.user_properties.append(("device", printable(str(finding.identity))))
        if result.serial:
            self.user_properties.append(("serial", result.serial))
        self.add_report_section("call", "device log", printable(finding.log))

        score = Score(self._run, self.device.rules.baseline)
        score.add(result)
        message = printable(self._describe(result))
        if score.exit_code:
            pytest.fail(message, pytrace=False)
        if result.status.is_failure:
            pytest.xfail(message)
            pytest.fail(message, pytrace=False)  # --runxfail makes the line above do nothing
        if result.status not in (Status.PASS, Status.FLAKY):
            pytest.skip(message)

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if isinstance(excinfo.value, pytest.fail.Exception):
            return excinfo.value.msg
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name

    def _describe(self, result: Result) -> str:
        text = f"{result.status}: {result.message}" if result.message else str(result.status)
        if (baseline := self.device.rules.baseline) is not None:
            entry = baseline.find(*result.key)
            expected = baseline.expected(*result.key)
            if change := change_between(expected, result.status):
                text = f"{change}: the baseline expects {expected}, and got {text}"
            if entry and entry.reason:
                text += f" (baseline: {entry.reason})"
        if result.simulated:
            text += " [simulated]"
        return f"{text}\ndiagnosis: {cause}" if (cause := diagnosis_of(result)) else text
