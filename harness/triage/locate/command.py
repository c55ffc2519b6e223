"""One `harness locate`, from the search to a finished run folder."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from harness.engine.recorder import Recorder
from harness.engine.session import DeviceSession
from harness.ir import Array, Case
from harness.loading.sources import Source
from harness.models.float_model import FloatModel
from harness.models.model import LoadedModel
from harness.report.progress import Observer
from harness.results.folder import LOCATION, RunFolder
from harness.results.location import Accumulated, Location, Reproducer
from harness.results.records import Identity, Problem, Run
from harness.triage.locate.accumulating import accumulate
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
    accumulates: bool = False
    original: FloatModel | None = None

    def device_opened(self, column: str, identity: Identity) -> None:
        self.say(f"{column}: {identity}")

    def problem_found(self, problem: Problem) -> None:
        self.say(problem.message)

    def run(self, recorder: Recorder, again: str, scrub: bool) -> Location:
        """What was found before an interruption or a lost device is kept."""
        session, folder = self.session, self.folder
        recorder.device(session.column, session.rules, session.identity)
        search = Search(self.model, Trials(session, self.model), lambda what: self.say(f"Trying {what}"))
        reproducer, accumulated = None, None
        with recorder.interruptible():
            search.run()
            reproducer = self._reproducer(search, scrub)
            accumulated = self._accumulated(search) if self.accumulates else None
        record_findings(search, session, self.source, recorder)
        recorder.finish()  # which settles the diagnoses
        point_repeats(search, folder, again)
        location = replace(
            location_of(search, session, self.source, folder, reproducer), accumulated=accumulated
        )
        folder.write_record(LOCATION, location)
        return location

    def _accumulated(self, search: Search) -> Accumulated:
        """Last, since a model with so many outputs is one more chance for the driver to die."""
        self.say("Measuring the error through the model")
        whole = search.whole
        if self.original and whole and whole.task.case.whole:
            case = self.original.beside_whole(whole.task.case)
            search.whole = dataclasses.replace(whole, task=whole.task._replace(case=case))
            main = case.each_set()[whole.judgement.failed_set].graphs[0]
            self.original.feed([main.operands[i].array() for i in main.inputs])
        return accumulate(self.model, search.trials, self.original)

    def _reproducer(self, search: Search, scrub: bool) -> Reproducer | None:
        smallest = search.culprit.finding if search.culprit else search.whole
        if not (smallest and smallest.judgement.status.is_failure):
            return None
        return write_reproducer(smallest, self.session, search.trials, self.folder.path, scrub)
