"""A run's exit code, from its results. A fresh run, a resumed one and a merged one all count this way."""

from harness.errors import DeviceError, InputError
from harness.judge.baseline import Baseline, change_between
from harness.judge.status import Status
from harness.results.records import Problem, Result, Run

INTERRUPTED = 130


class Score:
    def __init__(self, run: Run, baseline: Baseline | None) -> None:
        self._run = run
        self._baseline = baseline
        self._code = 0
        self._computing: set[str] = set()

    def add(self, result: Result) -> None:
        status = result.status
        if status is Status.LOST:
            self._code = DeviceError.exit_code
        elif status is Status.FLAKY:
            self._code = max(self._code, self._run.fail_on_flaky)
        elif self._baseline is not None:
            self._code = max(self._code, bool(change_between(self._baseline.expected(*result.key), status)))
        else:
            self._code = max(self._code, status.is_failure)
        if status in (Status.PASS, Status.FAIL, Status.FLAKY) and not (result.invalid or result.rejected_at):
            self._computing.add(self._run.entries.get(result.device, result.device))

    def emptiness(self) -> list[Problem]:
        """An empty run is never a pass, for the whole or for a device that was named."""
        run = self._run
        if not run.selected_cases:
            message = "no case was selected; `harness list` shows what the paths hold"
            return [Problem(message, InputError.exit_code, emptiness=True)]
        opened = {run.entries.get(column, column) for column in run.devices}
        return [
            Problem(
                f"{name}: it computed no valid case, so this run proves nothing of it",
                DeviceError.exit_code,
                True,
            )
            for name in run.named_devices
            if name in opened - self._computing
        ]

    @property
    def exit_code(self) -> int:
        return int(max([self._code, *(problem.exit_code for problem in self._run.problems)]))
