"""A run's exit code, from its results. A fresh run, a resumed one, a merge and a report count alike."""

from collections import defaultdict

from harness.errors import DeviceError, InputError
from harness.judge.baseline import Baseline, change_between
from harness.judge.status import Status
from harness.results.records import Problem, Result, Run
from harness.results.scope import Coverage

FAILED, INTERRUPTED = 1, 130


class Score:
    def __init__(self, run: Run, baseline: Baseline | None) -> None:
        self.coverage = Coverage(run, baseline)
        self._run = run
        self._baseline = baseline
        self._code = 0
        self._tested: set[str] = set()
        self._broken: dict[str, dict[str, str]] = defaultdict(dict)  # the rule, by spec and case

    def add(self, result: Result) -> None:
        status, entry = result.status, self.coverage.add(result)
        if status is Status.LOST:
            self._code = DeviceError.exit_code
        elif self._is_unexpected(status, entry.status if entry else Status.PASS):
            self._code = max(self._code, InputError.exit_code if result.broken_rule else FAILED)
            if result.broken_rule:
                self._broken[result.spec][result.case] = result.broken_rule
        # Refusing an invalid case shows nothing of a device, but failing on any case does.
        is_valid = not (result.invalid or result.rejected_at)
        if (is_valid and status in (Status.PASS, Status.FLAKY)) or status.is_failure:
            self._tested.add(self._run.entries.get(result.device, result.device))

    def problems(self) -> list[Problem]:
        """What the results show as a whole, once the run has gone to its end."""
        found = [*self.coverage.missing(), *self.coverage.against_baseline(), *self._emptiness()]
        for spec, rules in sorted(self._broken.items()):
            others = f", and so are {len(rules) - 1:,} more of its cases" if len(rules) > 1 else ""
            message = f'{spec}: the case "{min(rules)}" is invalid{others}: {rules[min(rules)]}'
            found.append(Problem(message, InputError.exit_code, True))
        return found

    @property
    def exit_code(self) -> int:
        return max([self._code, *(problem.exit_code for problem in self._run.problems)])

    def _is_unexpected(self, status: Status, expected: Status) -> bool:
        if status is Status.FLAKY:
            return self._run.fail_on_flaky
        return status.is_failure if self._baseline is None else bool(change_between(expected, status))

    def _emptiness(self) -> list[Problem]:
        """An empty run is never a pass, for the whole or for a device that was named."""
        run = self._run
        if not run.selected_cases:
            message = "no case was selected; `harness list` shows what the paths hold"
            return [Problem(message, InputError.exit_code, True)]
        idle = {run.entries.get(column, column) for column in run.devices} - self._tested
        message = "it computed no valid case, so this run proves nothing of it"
        return [
            Problem(f"{name}: {message}", DeviceError.exit_code, True)
            for name in run.named_devices
            if name in idle
        ]
