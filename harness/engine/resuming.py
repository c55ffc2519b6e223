"""What a run must remember in order to be resumed, and the checks before it is."""

import os
import platform
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from harness import __version__
from harness.engine.cache.reads import IRREGULAR, Kind, Read, observe
from harness.engine.sources import Source, as_text
from harness.errors import InputError
from harness.results.records import FORMAT_VERSION, Run, now

_NAMES_SHOWN = 5
_DIGEST_LENGTH = 16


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
    read = [path for path, digest in run.files.items() if _digest(observe(Kind.CONTENT, path)) != digest]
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


def files_among(reads: Sequence[Read], source: Source) -> dict[str, str]:
    """For `Run.files`. A file below the working folder is named from there, since a checkout can move."""
    spec, here = str(source.path), f"{Path.cwd()}{os.sep}"
    return {
        read.subject.removeprefix(here): _digest(read)
        for read in reads
        if read.kind is Kind.CONTENT
        and read.state != IRREGULAR
        and read.subject != spec
        and read.subject == as_text(read.subject)
    }


def _digests(sources: Sequence[Source]) -> dict[str, str]:
    return {source.spec: _digest(observe(Kind.CONTENT, str(source.path))) for source in sources}


def _digest(read: Read) -> str:
    """Empty for a file that cannot be read, which loading reports."""
    return read.state[:_DIGEST_LENGTH] if read.is_digest else ""
