"""Earlier runs: how each device did by night, and the run in which each failure first appeared."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from harness.errors import InputError
from harness.judge.status import Status
from harness.report.findings import fail_alike, status_text
from harness.report.restating import restated
from harness.report.tally import Tally
from harness.results.folder import RunFolder, is_run_folder
from harness.results.records import Identity, Result, Run

RUNS_READ = 30

_BUILD_WORDS = ("version", "build", "fingerprint")
_SILENT = (Status.LOST, Status.SKIP, Status.FLAKY)  # these neither start a spell of failure nor end one


@dataclass(frozen=True)
class Night:
    name: str
    run: Run
    totals: dict[str, Tally]


@dataclass(frozen=True, order=True)
class Onset:
    """Where a spell of failure from one cause began, and the last run before it that did not show that."""

    night: int  # runs back from this one, which is 0
    before: int = 0  # 0 if no earlier run has such a result
    otherwise: str = ""  # how the case failed in that run, if it did


@dataclass
class History:
    nights: list[Night]  # the newest first
    onsets: dict[tuple[str, ...], Onset] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def since(self, results: Iterable[Result]) -> str:
        """When the oldest of these failures first appeared, and on which build; or nothing."""
        known = [(self.onsets[each.key], each.device) for each in results if each.key in self.onsets]
        if not known or len(self.nights) < 2:
            return ""
        oldest, device = max(known)
        fresh = sum(not onset.night for onset, _ in known) if oldest.night else 0
        return self._describe(oldest, device) + (f"; {fresh:,} of them began in this run" if fresh else "")

    def _describe(self, onset: Onset, device: str) -> str:
        night = self.nights[onset.night]
        now = night.run.devices.get(device)
        words = f"{night.name} ({night.run.started[:10]})" if onset.night else "this run"
        words += f", on {build_of(now)}" if now else ""
        if not onset.before:
            return f"first seen in {words}, the earliest run that has it"
        words += f"; before that it failed in another way ({onset.otherwise})" if onset.otherwise else ""
        good = self.nights[onset.before]
        before = good.run.devices.get(device)
        difference = replace(before, simulated=now.simulated).difference_from(now) if before and now else ""
        return f"first seen in {words}" + (f"; since {good.name}, {difference}" if difference else "")


def build_of(identity: Identity) -> str:
    facts = (value for name, value in identity.details.items() if any(w in name for w in _BUILD_WORDS))
    return " ".join((identity.driver, *facts))


def read_history(home: Path, folder: RunFolder, current: Night, results: Sequence[Result]) -> History:
    """`home` holds run folders, up to two levels down. One that cannot be read is left out with a warning."""
    history = History([current])
    failing = {result.key: result for result in results if result.status.is_failure}
    history.onsets = dict.fromkeys(failing, Onset(0))
    for path, run in _earlier_runs(home, folder, current.run, history.warnings)[:RUNS_READ]:
        try:
            earlier = [restated(result, run) for result in RunFolder(path).read_results()]
        except (InputError, OSError) as error:
            history.warnings.append(f"left out of the history: {error}")
            continue
        totals: dict[str, Tally] = defaultdict(Tally)
        for result in earlier:
            totals[result.device].add(result)
        _trace(history, failing, earlier)
        name = path.resolve().name if path == home else path.relative_to(home).as_posix()
        history.nights.append(Night(name, run, dict(totals)))
    if len(history.nights) == 1:
        history.warnings.append(f"{home} holds no earlier run, so there are no trends")
    return history


def _earlier_runs(home: Path, folder: RunFolder, now: Run, warnings: list[str]) -> list[tuple[Path, Run]]:
    found, seen = [], {os.path.realpath(folder.path)}
    for path in _run_folders(home, depth=2):
        if (real := os.path.realpath(path)) in seen:  # such as a `latest` link
            continue
        seen.add(real)
        try:
            run = RunFolder(path).read_run()
        except InputError as error:
            warnings.append(f"left out of the history: {error}")
            continue
        if run.started <= now.started:
            found.append((path, run))
    return sorted(found, key=lambda each: (each[1].started, each[0]), reverse=True)


def _run_folders(path: Path, depth: int) -> list[Path]:
    if is_run_folder(path):
        return [path]
    try:
        children = sorted(path.iterdir(), key=lambda child: (child.is_symlink(), child)) if depth else []
    except OSError:
        return []
    return [found for child in children for found in _run_folders(child, depth - 1)]


def _trace(history: History, failing: dict[tuple[str, str, str, str], Result], old: Sequence[Result]) -> None:
    """Follows each spell of failure one run further back, and drops from `failing` those that end."""
    night = len(history.nights)
    named: dict[tuple[str, ...], list[Result]] = defaultdict(list)
    for result in old:
        named[result.key[1:]].append(result)
    for key, result in list(failing.items()):
        # A spec's path depends on the PATH that was typed, so only its file's name must agree.
        alike = [each for each in named.get(key[1:], ()) if _file(each) == _file(result)]
        then = next((each for each in alike if each.spec == result.spec or len(alike) == 1), None)
        if then is None or then.status in _SILENT:
            continue
        if fail_alike(then, result):
            history.onsets[key] = Onset(night)
        else:
            otherwise = " or ".join(then.diagnosis) or status_text(then) if then.status.is_failure else ""
            history.onsets[key] = Onset(history.onsets[key].night, night, otherwise)
            del failing[key]


def _file(result: Result) -> str:
    return result.spec.rpartition("/")[2]
