"""The checks before a run is resumed."""

from collections.abc import Sequence

from harness.devices.config import DeviceEntry
from harness.engine.session import Rules
from harness.errors import ConfigError, InputError
from harness.loading.reads import digest
from harness.loading.sources import Source
from harness.results.records import Run, tolerance_text
from harness.results.scope import some


class DeviceChanged(ConfigError):
    """A resumed run's device is not the one that it started on, or is set up otherwise."""

    def __init__(self, column: str, difference: str) -> None:
        super().__init__(f"{column}: {difference}, so the run cannot be resumed; start a new one")


def check_unchanged(run: Run, sources: Sequence[Source], entries: Sequence[DeviceEntry]) -> None:
    """Raises `HarnessError` unless these are the files and the tolerances that the run started with."""
    before, after = run.sources, {source.spec: digest(source.path) for source in sources}
    read = [path for path, known in run.files.items() if digest(path) != known]
    differences = {
        "changed": [spec for spec in before if after.get(spec, before[spec]) != before[spec]] + read,
        "gone": [spec for spec in before if spec not in after],
        "new": [spec for spec in after if spec not in before],
    }
    if listed := "; ".join(f"{how}: {some(specs)}" for how, specs in differences.items() if specs):
        raise InputError(f"the specs have changed since the run started ({listed}); start a new run")
    for entry in entries:
        now = tolerance_text(run.tolerance, Rules().on(entry).departures)
        for column in (column for column, name in run.entries.items() if name == entry.name):
            if (was := run.tolerance_of(column)) != now:
                raise DeviceChanged(column, f'its tolerance was "{was}" and is now "{now}"')
