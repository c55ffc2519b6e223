"""What a failure left in its folder, as its page shows it. Any of it may be missing or damaged."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

import numpy as np

from harness.formats.cases import read_cases
from harness.ir import Array, Case, TensorType
from harness.ir.types import in_numpy_type
from harness.judge.tolerance import Override, Profile, Tolerance, tolerance_for
from harness.report.html.graphs import describe_graph
from harness.report.html.tensors import describe_output
from harness.report.text import printable

T = TypeVar("T")

_CASE = "case.cases.json.gz"
_LOG = "log.txt"
_LOG_BYTES = 8000
_FILE_BYTES = 8 << 20  # comparing takes some 60 bytes of memory an element
_OUTPUTS_SHOWN = 8


class _Artifacts:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.files: list[str] = []
        self.gaps: list[str] = []

    def read(self, name: str, reader: Callable[[Path], T], limit: int = _FILE_BYTES) -> T | None:
        path = self._folder / name
        try:
            # A link could bring a file from outside the run into a page that is then published.
            if path.is_symlink() or not path.is_file():
                return None
            self.files.append(name)
            if path.stat().st_size > limit:
                self.gaps.append(f"{name} is too large to show here.")
                return None
            return reader(path)
        except Exception:  # NumPy has no one error for a damaged file
            self.gaps.append(f"{name} is damaged.")
            return None


def artifact(folder: Path | None, profile: str, overrides: Iterable[str] = ()) -> dict[str, object]:
    """`overrides` are the device's, in the words that its run recorded."""
    if folder is None:
        return {"gaps": ["Its files are not in the run folder."], "files": [], "outputs": []}
    artifacts = _Artifacts(folder)
    case, graph, channels_first = artifacts.read(_CASE, _case) or (None, None, False)
    outputs = []
    for position in range(_OUTPUTS_SHOWN):
        expected, actual = (
            artifacts.read(f"{side}_{position}.npy", _array) for side in ("expected", "actual")
        )
        if expected is not None or actual is not None:
            shown = case and _shown_set(case, position, expected)
            name, declared, tolerance = _output(shown, position, profile, overrides)
            described = describe_output(expected, actual, tolerance, channels_first, declared)
            outputs.append(described | {"name": name})
    if case and len(case.outputs) > _OUTPUTS_SHOWN:
        artifacts.gaps.append(f"Only the first {_OUTPUTS_SHOWN} outputs are shown.")
    log = artifacts.read(_LOG, _end_of_log, limit=1 << 62)
    return {"graph": graph, "outputs": outputs, "log": log, "files": artifacts.files, "gaps": artifacts.gaps}


def _case(path: Path) -> tuple[Case, dict[str, object] | None, bool]:
    case = read_cases(path)[0]
    return case, *describe_graph(case)


def _array(path: Path) -> Array:
    values: Array = np.load(path, allow_pickle=False)
    if values.dtype.kind not in "biuf" or values.itemsize > 8:
        raise ValueError("not a tensor")
    return values


def _end_of_log(path: Path) -> str:
    with path.open("rb") as file:
        start = file.seek(max(file.seek(0, os.SEEK_END) - _LOG_BYTES, 0))
        text = file.read().decode(errors="replace").replace("\r\n", "\n")
    return printable(f"[the start is in {_LOG}]\n{text}" if start else text)


def _shown_set(case: Case, position: int, expected: Array | None) -> Case:
    """The input set whose expected values were kept, since each has an allowance of its own."""
    if expected is None or position >= len(case.outputs):
        return case
    kept = expected.tobytes()
    sets = (
        each for each in case.each_set() if in_numpy_type(each.outputs[position].array()).tobytes() == kept
    )
    return next(sets, case)


def _output(
    case: Case | None, position: int, profile: str, overrides: Iterable[str]
) -> tuple[str, TensorType | None, Tolerance | None]:
    """An output's name, and its type and tolerance if those can be told."""
    if case is None or position >= len(case.outputs):
        return str(position), None, None
    output, tolerance = case.outputs[position], None
    if profile in list(Profile):
        own = list(filter(None, map(Override.from_text, overrides)))
        tolerance = tolerance_for(case, output.type.kind, Profile(profile), position, own)
    return printable(output.name), output.type, tolerance
