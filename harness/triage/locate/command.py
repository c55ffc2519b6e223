"""One `harness locate`, from the search to a finished run folder."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.engine.recorder import Recorder
from harness.engine.session import DeviceSession
from harness.errors import DeviceError
from harness.ir import Array, Case
from harness.loading.sources import Source
from harness.models.model import Model
from harness.results.folder import LOCATION, RunFolder
from harness.results.location import Location, Reproducer
from harness.results.records import Identity, Problem, Result, Run
from harness.triage.locate.record import location_of, point_repeats, record_findings
from harness.triage.locate.reproducer import write_reproducer
from harness.triage.locate.search import Search
from harness.triage.locate.trials import Trials


class _FolderWithoutTensors(RunFolder):
    """Somebody who scrubs may send the whole folder."""

    def keep_failure(
        self, key: Sequence[str], case: Case, outputs: Sequence[Array], log: str, input_set: int = 0
    ) -> str:
        return ""


def new_folder(path: Path | None, scrub: bool) -> RunFolder:
    return (_FolderWithoutTensors if scrub else RunFolder).create(path)


@dataclass(frozen=True)
class _Observer:
    say: Callable[[str], None]

    def device_opened(self, column: str, identity: Identity) -> None:
        self.say(f"{column}: {identity}")

    def problem_found(self, problem: Problem) -> None:
        self.say(problem.message)

    def cases_loaded(self, count: int) -> None: ...
    def spec_printed(self, spec: str, output: str) -> None: ...
    def result_recorded(self, result: Result) -> None: ...


@dataclass(frozen=True)
class Locator:
    model: Model
    source: Source
    session: DeviceSession
    folder: RunFolder
    say: Callable[[str], None]

    def run(self, run: Run, repeat_flags: Sequence[str], again: str, scrub: bool) -> tuple[Location, int]:
        """Returns the exit code too. What was found before an interruption or a lost device is kept."""
        session, folder = self.session, self.folder
        run.named_devices = [session.rules.entry]
        recorder = Recorder(folder, run, None, _Observer(self.say), repeat_flags)
        recorder.device(session.column, session.rules, session.identity)
        search = Search(self.model, Trials(session, self.model), lambda what: self.say(f"Trying {what}"))
        reproducer, interrupted = None, False
        try:
            search.run()
            reproducer = self._reproducer(search, scrub)
        except DeviceError as error:
            recorder.problem(str(error), error.exit_code)
        except KeyboardInterrupt:
            interrupted = True
        record_findings(search, session, self.source, recorder)
        if search.finished:
            recorder.check_completeness()
        code = recorder.finish([], interrupted)
        point_repeats(search, folder, again)
        location = location_of(search, session, self.source, folder, reproducer)
        folder.write_record(LOCATION, location)
        return location, code

    def _reproducer(self, search: Search, scrub: bool) -> Reproducer | None:
        smallest = search.culprit.finding if search.culprit else search.whole
        if not (smallest and smallest.judgement.status.is_failure):
            return None
        return write_reproducer(smallest, self.session, search.trials, self.folder.path, scrub)
