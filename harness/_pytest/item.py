"""One test: one task on one column."""

from pathlib import Path
from typing import Any

import pytest

from harness._pytest.seat import Seat
from harness._pytest.settings import Settings
from harness.engine.examiner import Finding
from harness.engine.recorder import diagnosed
from harness.engine.tasks import Task
from harness.ir.modes import Mode
from harness.ir.subject import subject_operations
from harness.judge import Status
from harness.judge.baseline import change_between
from harness.report.findings import diagnosis_of
from harness.report.summary import printable
from harness.results.records import Result
from harness.results.score import Score


class CaseItem(pytest.Item):
    def __init__(self, *, task: Task, seat: Seat, settings: Settings, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.seat = seat
        self.result: Result | None = None
        self._task, self._settings = task, settings
        self.extra_keyword_matches.update((task.source.spec, *subject_operations(task.case)))
        self.add_marker("harness")

    @staticmethod
    def name_for(task: Task, column: str) -> str:
        mode = "" if task.mode is Mode.SYNC else f"-{task.mode}"
        return printable(f"{task.case.name}[{column}{mode}]".replace("\n", r"\n"))

    def runtest(self) -> None:
        finding = self.seat.examine(self._task)
        result = self.result = diagnosed(self._result(finding), finding, self.seat.diagnoser)
        self.user_properties.append(("status", str(result.status)))
        if identity := self.seat.identity:
            self.user_properties.append(("device", printable(str(identity))))
        if result.serial:
            self.user_properties.append(("serial", result.serial))
        self.add_report_section("call", "device log", printable(finding.log))

        score = Score(self._settings.run, self._settings.baseline)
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

    def _result(self, finding: Finding) -> Result:
        spec, case, column, mode = self._task.key(self.seat.column)
        identity, judgement = self.seat.identity, finding.judgement
        return Result(
            spec,
            case,
            column,
            judgement.status,
            judgement.message,
            mode=mode,
            invalid=self._task.case.expect_failure,
            rejected_at=judgement.rejected_at,
            simulated=bool(identity and identity.simulated),
            serial=identity.details.get("serial", "") if identity else "",
        )

    def _describe(self, result: Result) -> str:
        text = f"{result.status}: {result.message}" if result.message else str(result.status)
        if (baseline := self._settings.baseline) is not None:
            entry = baseline.find(*result.key)
            expected = baseline.expected(*result.key)
            if change := change_between(expected, result.status):
                text = f"{change}: the baseline expects {expected}, and got {text}"
            if entry and entry.reason:
                text += f" (baseline: {entry.reason})"
        text += " [simulated]" * result.simulated
        return f"{text}\ndiagnosis: {cause}" if (cause := diagnosis_of(result)) else text
