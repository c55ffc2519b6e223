"""Writes each source as a case file or as models, and never one file over another."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from urllib.parse import quote

from msgspec.structs import replace

from harness.errors import InputError
from harness.formats.cases import SUFFIXES, read_cases, write_cases
from harness.formats.registry import ModelFormat, Unwritable
from harness.ir import Case
from harness.judge.tolerance import Profile, tolerance_for
from harness.loading.sources import Source

_LONGEST_NAME = 200  # file systems allow about 255 bytes


def destinations(sources: Sequence[Source], folder: Path, gzipped: bool) -> dict[str, str]:
    """Each source's case file, by its `spec`. Two that would meet are refused before anything is written."""
    return _mirror(sources, folder, SUFFIXES[1 if gzipped else 0])


def model_folders(sources: Sequence[Source], folder: Path) -> dict[str, str]:
    """As `destinations`, but the folder that gets each source's models."""
    return _mirror(sources, folder, "")


def _mirror(sources: Sequence[Source], folder: Path, suffix: str) -> dict[str, str]:
    taken: dict[str, Source] = {}
    for source in sources:
        inside = (part for part in PurePosixPath(source.stem).parts if part not in ("/", ".."))
        path = str(folder.joinpath(*inside)) + suffix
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


@dataclass
class Exported:
    """What became of one source's cases. `left_out` gives the reason for each that has no model."""

    written: int = 0
    left_out: dict[str, str] = field(default_factory=dict)


def export_models(
    root: Path,
    planned: dict[str, str],
    model_format: ModelFormat,
    substitute_types: bool,
    source: Source,
    cases: list[Case],
) -> Exported:
    """Writes a folder for each case. Files that already hold the same bytes are left as they are."""
    assert model_format.write
    models = Exported()
    for case in cases:
        if case.expect_failure:
            models.left_out[case.name] = "it is invalid on purpose, so it has no expected outputs"
            continue
        try:
            files = model_format.write(_with_tolerance(case), substitute_types)
        except Unwritable as error:
            models.left_out[case.name] = error.reason
        else:
            _write_folder(root, Path(planned[source.spec], _folder_name(case.name)), files)
            models.written += 1
    return models


def write_model(case: Case, folder: Path, model_format: ModelFormat, substitute_types: bool) -> str:
    """Writes a reproducer's model, inputs and expected outputs. Returns why not, if there is none."""
    assert model_format.write
    try:
        _write_folder(folder, folder, model_format.write(_with_tolerance(case), substitute_types))
    except Unwritable as error:
        return f"There is no {model_format.suffixes[0]}: {error.reason}"
    return ""


def _with_tolerance(case: Case) -> Case:
    """For a layout that holds one tolerance for all outputs, and no drift."""
    bounds = [
        tolerance_for(each, output.type.kind, Profile.CTS, position)
        for each in case.each_set()
        for position, output in enumerate(each.outputs)
    ]
    atol = max((each.atol + each.drift.largest + each.largest_allowance for each in bounds), default=0)
    return replace(case, tolerance=(atol, max((each.rtol for each in bounds), default=0)))


def _folder_name(case: str) -> str:
    """A case's name can be any text, such as `../x`."""
    name = quote(case, safe="").replace(".", "%2E")
    if len(name) <= _LONGEST_NAME:
        return name
    return f"{name[:_LONGEST_NAME]}-{hashlib.sha256(name.encode()).hexdigest()[:16]}"


def _write_folder(root: Path, folder: Path, files: dict[str, bytes]) -> None:
    folders = sorted({folder, *((folder / name).parent for name in files)})
    for each in folders:
        if not Path(os.path.realpath(each)).is_relative_to(os.path.realpath(root)):
            raise InputError(f"{each} leads out of {root} through a link; remove the link, or change --out")
    missing = {}
    for name, content in files.items():
        path = folder / name
        if not os.path.lexists(path):
            missing[path] = content
        elif not path.is_file() or path.read_bytes() != content:
            raise InputError(f"{path} exists and holds something else; remove {folder}, or change --out")
    for each in folders:
        each.mkdir(parents=True, exist_ok=True)
    for path, content in missing.items():
        with path.open("xb") as file:
            file.write(content)
