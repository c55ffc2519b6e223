"""A run folder: written as results arrive, and readable whether or not the run finished."""

import hashlib
import itertools
import os
import re
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import msgspec
import numpy as np

from harness.errors import ConfigError, InputError
from harness.formats.cases import write_cases
from harness.ir import Array, Case
from harness.results.records import FORMAT_VERSION, Result, Run

RESULTS = "results.jsonl"
RUN = "run.json"
HTML = "index.html"
JUNIT = "junit.xml"
FAILURES = "failures"

DEFAULT_HOME = Path("reports")


class _Version(msgspec.Struct):
    format_version: int


def is_run_folder(path: Path) -> bool:
    return all(os.path.lexists(path / name) for name in (RESULTS, RUN))


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    @classmethod
    def create(cls, path: Path | None = None) -> Self:
        """Starts a run in `path`, or in a new folder under `reports/`. It never writes over anything."""
        try:
            if path is None:
                path = _new_folder(DEFAULT_HOME)
            path.mkdir(parents=True, exist_ok=True)
            for name in (RESULTS, RUN, HTML, JUNIT, FAILURES):
                if os.path.lexists(path / name):
                    raise ConfigError(f"{path} already holds {name}; give --out a new folder")
            (path / RESULTS).touch(exist_ok=False)
        except OSError as error:
            raise ConfigError(
                f"cannot start a run in {path or DEFAULT_HOME}: {error.strerror}; see --out"
            ) from None
        return cls(path)

    def write(self, name: str, content: bytes) -> None:
        """Replaces a file in one step, so that a reader never sees half of it."""
        partial = self.path / f".{name}.part"
        partial.write_bytes(content)
        partial.replace(self.path / name)

    def write_run(self, run: Run) -> None:
        self.write(RUN, msgspec.json.format(msgspec.json.encode(run)) + b"\n")

    def append(self, result: Result) -> None:
        with (self.path / RESULTS).open("ab") as file:
            file.write(msgspec.json.encode(result) + b"\n")

    def keep_failure(self, spec: str, device: str, case: Case, outputs: Sequence[Array], log: str) -> str:
        """Saves a failed case, what came out and the log. Returns their folder, relative to this one."""
        relative = Path(FAILURES, _file_name(device), _file_name(case.name, spec))
        folder = self.path / relative
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "case.cases.json.gz").unlink(missing_ok=True)
        write_cases([case], folder / "case.cases.json.gz")
        for position, (expected, actual) in enumerate(zip(case.outputs, outputs, strict=False)):
            np.save(folder / f"actual_{position}.npy", actual)
            if not case.expect_failure and not expected.ignored:
                np.save(folder / f"expected_{position}.npy", expected.array())
        if log:
            (folder / "log.txt").write_text(log, encoding="utf-8", errors="replace")
        return relative.as_posix()

    def read_run(self) -> Run:
        path = self.path / RUN
        try:
            content = path.read_bytes()
            version = msgspec.json.decode(content, type=_Version).format_version
            if version > FORMAT_VERSION:
                problem = f"it has format version {version}, and this release reads {FORMAT_VERSION}"
                raise InputError(f"{path}: {problem}; upgrade npu-harness")
            return msgspec.json.decode(content, type=Run)
        except OSError as error:
            raise InputError(f"{self.path} is not a run folder: {RUN}: {error.strerror}") from None
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise InputError(f"{path}: it is damaged: {error}") from None

    def read_results(self) -> list[Result]:
        """Where a case repeats, its last line counts. A last line that was cut short is left out."""
        decoder = msgspec.json.Decoder(Result)
        results: dict[tuple[str, ...], Result] = {}
        with (self.path / RESULTS).open("rb") as file:
            for number, line in enumerate(file, 1):
                try:
                    result = decoder.decode(line)
                except (msgspec.DecodeError, UnicodeDecodeError) as error:
                    if line.endswith(b"\n") and line.strip():
                        raise InputError(f"{self.path / RESULTS}:{number}: it is damaged: {error}") from None
                else:
                    results[result.key] = result
        return list(results.values())


def _new_folder(home: Path) -> Path:
    home.mkdir(parents=True, exist_ok=True)
    stamp = time.strftime("%Y-%m-%d_%H%M%S")
    for attempt in itertools.count(1):
        path = home / (stamp if attempt == 1 else f"{stamp}_{attempt}")
        try:
            path.mkdir()
        except FileExistsError:
            continue
        break
    return path


def _file_name(name: str, *more: str) -> str:
    """Names come from specs and devices, so they are made harmless, and a hash keeps them distinct."""
    digest = hashlib.sha256("\0".join((name, *more)).encode()).hexdigest()[:8]
    return f"{re.sub(r'[^A-Za-z0-9_]+', '_', name)[:120]}-{digest}"
