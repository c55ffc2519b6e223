"""What a run must remember in order to be resumed, and the checks before it is."""

import os
import platform
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from harness import __version__
from harness.errors import InputError
from harness.files import as_text
from harness.loading.reads import digest
from harness.loading.sources import Source
from harness.results.records import FORMAT_VERSION, Run, now

_NAMES_SHOWN = 5


def describe_run(command: Sequence[str], tolerance: str, sources: Sequence[Source] = ()) -> Run:
    versions = {"npu-harness": __version__, "python": platform.python_version(), "numpy": np.__version__}
    words = [as_text(word) for word in command]
    return Run(
        FORMAT_VERSION,
        words,
        versions,
        tolerance,
        now(),
        directory=as_text(str(Path.cwd())),
        sources=_digests(sources),
    )


def check_sources(run: Run, sources: Sequence[Source]) -> None:
    """Raises `InputError` unless these are the files that the run started with."""
    before, after = run.sources, _digests(sources)
    read = [path for path, known in run.files.items() if digest(path) != known]
    differences = {
        "changed": [spec for spec in before if after.get(spec, before[spec]) != before[spec]] + read,
        "gone": [spec for spec in before if spec not in after],
        "new": [spec for spec in after if spec not in before],
    }
    listed = "; ".join(
        f"{how}: {', '.join(specs[:_NAMES_SHOWN])}{', ...' * (len(specs) > _NAMES_SHOWN)}"
        for how, specs in differences.items()
        if specs
    )
    if listed:
        raise InputError(f"the specs have changed since the run started ({listed}); start a new run")


def portable(reads: Mapping[str, str]) -> dict[str, str]:
    """For `Run.files`. A file below the working folder is named from there, since a checkout can move."""
    here = f"{Path.cwd()}{os.sep}"
    return {file.removeprefix(here): known for file, known in reads.items() if file == as_text(file)}


def _digests(sources: Sequence[Source]) -> dict[str, str]:
    return {source.spec: digest(source.path) for source in sources}
