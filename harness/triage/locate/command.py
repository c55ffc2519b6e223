"""One `harness locate`, from the search to a finished run folder."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.engine.recorder import Recorder
from harness.engine.session import DeviceSession
from harness.ir import Array, Case
from harness.loading.sources import Source
from harness.models.model import LoadedModel
from harness.report.progress import Observer
from harness.results.folder import LOCATION, RunFolder
from harness.results.location import Location, Reproducer
from harness.results.records import Identity, Problem, Run
from harness.triage.locate.record import location_of, point_repeats, record_findings
from harness.triage.locate.reproducer import write_reproducer
from harness.triage.locate.search import Search
from harness.triage.locate.trials import Trials


class _FolderWithoutTensors(RunFolder):
    """With `--scrub`, no failure's weights or inputs are saved, so that the whole folder is safe to send."""

    def keep_failure(
        self, key: Sequence[str], case: Case, outputs: Sequence[Array], log: str, input_set: int = 0
    ) -> str:
        return ""


def new_folder(path: Path | None, run: Run, scrub: bool) -> RunFolder:
    return (_FolderWithoutTensors if scrub else RunFolder).create(path, run)


@dataclass(frozen=True)
class Locator(Observer):
    model: LoadedModel
    source: Source
    session: DeviceSession
    folder: RunFolder
    say: Callable[[str], None]

    def device_opened(self, column: str, identity: Identity) -> None:
        self.say(f"{column}: {identity}")

    def problem_found(self, problem: Problem) -> None:
        self.say(problem.message)

    def run(self, recorder: Recorder, again: str, scrub: bool) -> Location:
        """What was found before an interruption or a lost device is kept."""
        session, folder = self.session, self.folder
        recorder.device(session.column, session.rules, session.identity)
        search = Search(self.model, Trials(session, self.model), lambda what: self.say(f"Trying {what}"))
        reproducer = None
        with recorder.interruptible():
            search.run()
            reproducer = self._reproducer(search, scrub)
        record_findings(search, session, self.source, recorder)
        recorder.finish()  # which settles the diagnoses
        point_repeats(search, folder, again)
        location = location_of(search, session, self.source, folder, reproducer)
        folder.write_record(LOCATION, location)
        return location

    def _reproducer(self, search: Search, scrub: bool) -> Reproducer | None:
        smallest = search.culprit.finding if search.culprit else search.whole
        if not (smallest and smallest.judgement.status.is_failure):
            return None
        return write_reproducer(smallest, self.session, search.trials, self.folder.path, scrub)
