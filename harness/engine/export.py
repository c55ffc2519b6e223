"""Writes one case file for each source, and never one over another."""

import os
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from harness.engine.sources import Source
from harness.errors import InputError
from harness.formats.cases import SUFFIXES, read_cases, write_cases
from harness.ir import Case


def destinations(sources: Sequence[Source], folder: Path, gzipped: bool) -> dict[str, str]:
    """Where each source goes, by its `spec`. Two that would meet are refused before anything is written."""
    taken: dict[str, Source] = {}
    for source in sources:
        inside = (part for part in PurePosixPath(source.stem).parts if part not in ("/", ".."))
        path = str(folder.joinpath(*inside)) + SUFFIXES[gzipped]
        if (other := taken.setdefault(path, source)) is not source:
            raise InputError(
                f"{other.path} and {source.path} would both be written to {path}; export them apart"
            )
    return {source.spec: path for path, source in taken.items()}


def export(planned: dict[str, str], source: Source, cases: list[Case]) -> int:
    """Returns how many cases were written. A file that already holds exactly these is left as it is."""
    path = Path(planned[source.spec])
    if os.path.lexists(path) and cases:
        if read_cases(path) != cases:
            raise InputError(
                f"{path} exists and holds other cases than {source.path}; remove it, or change --out"
            )
    elif cases:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_cases(cases, path)
    return len(cases)
