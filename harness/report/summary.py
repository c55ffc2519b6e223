"""What every report says of a run, counted once."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Self

from harness.judge.status import Status
from harness.results.folder import RunFolder
from harness.results.records import Result, Run

SEVERAL = "(several)"

_VERDICTS = {
    0: "Passed",
    1: "Conformance failures",
    2: "Bad input",
    3: "Infrastructure failure",
    130: "Interrupted",
}
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Spells out control characters, which a terminal would obey and XML would refuse."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@dataclass
class Tally:
    statuses: Counter[Status] = field(default_factory=Counter)
    caveats: Counter[str] = field(default_factory=Counter)  # passes that are less than the full evidence

    def add(self, result: Result) -> None:
        self.statuses[result.status] += 1
        if result.status is not Status.PASS:
            return
        if result.rejected_at:
            self.caveats["rejected as invalid"] += 1
        elif result.compared_nothing:
            self.caveats["with nothing to compare"] += 1
        elif result.computed_as:
            self.caveats[f"computed as {result.computed_as}"] += 1

    @property
    def counts(self) -> list[tuple[Status, int]]:
        return [(status, self.statuses[status]) for status in Status if self.statuses[status]]

    def __str__(self) -> str:
        return ", ".join(f"{count:,} {status}" for status, count in self.counts) or "no results"


@dataclass(frozen=True)
class Summary:
    run: Run
    results: list[Result]
    matrix: dict[str, dict[str, Tally]]  # by operation, then by device
    totals: dict[str, Tally]  # by device
    overall: Tally

    @classmethod
    def read(cls, folder: RunFolder) -> Self:
        run = folder.read_run()
        results = sorted(folder.read_results(), key=lambda result: result.key)
        totals = defaultdict(Tally, {device: Tally() for device in run.devices})
        matrix: dict[str, dict[str, Tally]] = defaultdict(lambda: defaultdict(Tally))
        overall = Tally()
        for result in results:
            operation = result.operations[0] if len(result.operations) == 1 else SEVERAL
            for tally in (matrix[operation][result.device], totals[result.device], overall):
                tally.add(result)
        rows = {operation: matrix[operation] for operation in sorted(matrix, key=lambda o: (o == SEVERAL, o))}
        return cls(run, results, rows, dict(totals), overall)

    @property
    def verdict(self) -> str:
        return "Not finished" if self.run.exit_code is None else _VERDICTS.get(self.run.exit_code, "Failed")

    @property
    def failures(self) -> list[Result]:
        return [result for result in self.results if result.status.is_failure]

    @property
    def reasons(self) -> list[tuple[str, Status, str, int]]:
        """(device, status, message, count) for results that neither passed nor failed, commonest first."""
        others = (r for r in self.results if r.status is not Status.PASS and not r.status.is_failure)
        counts = Counter((r.device, r.status, r.message) for r in others)
        return [(*reason, count) for reason, count in counts.most_common()]

    def labels(self, device: str) -> list[str]:
        return self.run.devices[device].labels if device in self.run.devices else []
