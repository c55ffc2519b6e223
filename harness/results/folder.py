"""A run folder: written as results arrive, and readable whether or not the run finished."""

import contextlib
import errno
import fcntl
import hashlib
import itertools
import os
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO, Self, TypeVar

import msgspec
import numpy as np

from harness.errors import ConfigError, DeviceError, InputError, newer_format
from harness.formats.cases import write_cases
from harness.ir import Array, Case
from harness.ir.types import in_numpy_type
from harness.judge.baseline import Baseline
from harness.results.baselines import baseline_text, read_baseline
from harness.results.records import FORMAT_VERSION, Result, Run
from harness.results.scope import applied

RESULTS = "results.jsonl"
RUN = "run.json"
HTML = "index.html"
JUNIT = "junit.xml"
MARKDOWN = "summary.md"
CSV = "results.csv"
SUPPORT_CSV = "support.csv"
SUPPORT_MARKDOWN = "support.md"
FAILURES = "failures"
BASELINE = "baseline.txt"
LOCATION = "locate.json"

DEFAULT_HOME = Path("reports")

T = TypeVar("T")


class _Version(msgspec.Struct):
    format_version: int


def is_run_folder(path: Path) -> bool:
    return all(os.path.lexists(path / name) for name in (RESULTS, RUN))


def replace_file(path: Path, content: bytes | Iterable[bytes | memoryview]) -> None:
    """Replaces a file in one step, so that neither a reader nor a full disk meets half of it."""
    partial = path.with_name(f".{path.name}.part")
    try:
        with partial.open("wb") as file:
            file.writelines([content] if isinstance(content, bytes) else content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._descriptor: int | None = None

    @classmethod
    def create(cls, path: Path | None, run: Run, baseline: Baseline | None = None) -> Self:
        """Starts a run in `path`, or in a new folder under `reports/`. It never writes over another's files.

        It keeps a copy of the baseline, so that resuming and reports do not depend on a file that moves on.
        """
        folder = cls(path or DEFAULT_HOME)
        try:
            folder.path = path or _new_folder(DEFAULT_HOME)
            folder._take_over()
            if baseline is not None:
                folder.write(BASELINE, baseline_text(baseline).encode())
            folder.write_run(run)
        except OSError as error:
            folder.close()
            kind = DeviceError if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) else ConfigError
            raise kind(f"cannot start a run in {folder.path}: {error.strerror}; see --out") from None
        return folder

    def _take_over(self) -> None:
        """A start that failed leaves an empty `results.jsonl` and perhaps a baseline, which are no loss."""
        with contextlib.suppress(FileExistsError):  # whatever is there, the next step says what is wrong
            self.path.mkdir(parents=True)
        names: tuple[str, ...] = (RESULTS, RUN, HTML, JUNIT, MARKDOWN, CSV, FAILURES, BASELINE, LOCATION)
        names += (SUPPORT_CSV, SUPPORT_MARKDOWN)
        held, results = [name for name in names if os.path.lexists(self.path / name)], self.path / RESULTS
        never_began = held in ([RESULTS], [RESULTS, BASELINE]) and not results.lstat().st_size
        if held and not never_began:
            raise ConfigError(f"{self.path} already holds {held[0]}; give --out a new folder")
        results.touch(exist_ok=never_began)
        self.claim()
        (self.path / BASELINE).unlink(missing_ok=True)

    def claim(self) -> None:
        """Becomes the folder's only writer, and drops a last line that was cut short."""
        try:
            descriptor = os.open(self.path / RESULTS, os.O_RDWR | os.O_APPEND)
        except OSError as error:
            raise InputError(f"{self.path / RESULTS}: cannot write to it: {error.strerror}") from None
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(descriptor)
            raise ConfigError(f"{self.path} is in use by a run that is still going") from None
        except OSError:  # some network file systems have no locks
            pass
        self._descriptor = descriptor
        with (self.path / RESULTS).open("rb") as file:
            torn = b"".join(line for line in file if not line.endswith(b"\n"))
            whole = file.tell() - len(torn)
        if not _is_cut_short(torn):
            self.close()
            raise InputError(f"{self.path / RESULTS}: it is damaged: its lines end in CR alone")
        os.ftruncate(descriptor, whole)

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def write(self, name: str, content: bytes | Iterable[bytes | memoryview]) -> None:
        replace_file(self.path / name, content)

    def write_run(self, run: Run) -> None:
        self.write_record(RUN, run)

    def write_record(self, name: str, record: msgspec.Struct) -> None:
        self.write(name, msgspec.json.format(msgspec.json.encode(record)) + b"\n")

    def append(self, result: Result) -> None:
        """Writes a whole line or, on a full disk, nothing."""
        assert self._descriptor is not None, "claim the folder first"
        line, start = msgspec.json.encode(result) + b"\n", os.lseek(self._descriptor, 0, os.SEEK_END)
        try:
            while line:
                line = line[os.write(self._descriptor, line) :]
        except OSError:
            with contextlib.suppress(OSError):
                os.ftruncate(self._descriptor, start)
            raise

    def rewrite(self, results: Iterable[Result]) -> None:
        """Replaces every line in one step."""
        assert self._descriptor is not None, "claim the folder first"
        self.write(RESULTS, (msgspec.json.encode(result) + b"\n" for result in results))
        self.close()
        self.claim()

    def read_baseline(self, run: Run) -> Baseline | None:
        path = self.path / BASELINE
        return applied(read_baseline(path), run) if os.path.lexists(path) else None

    def artifacts_of(self, result: Result) -> Path | None:
        """The folder of a failure's case, tensors and log. A result cannot point outside this run."""
        if not result.artifacts or "\0" in result.artifacts:
            return None
        folder = Path(os.path.realpath(self.path / result.artifacts))
        is_inside = folder.is_relative_to(self.path.resolve() / FAILURES)
        return folder if is_inside and os.path.isdir(folder) else None  # noqa: PTH112 (Path's own can raise)

    def keep_failure(
        self, key: Sequence[str], case: Case, outputs: Sequence[Array], log: str, input_set: int = 0
    ) -> str:
        """Saves a failed case, what came out and the log. Returns their folder, relative to this one."""
        spec, name, device, mode = key
        relative = Path(FAILURES, _file_name(device), _file_name(name, spec, mode))
        folder = self.path / relative
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "case.cases.json.gz").unlink(missing_ok=True)
        write_cases([case], folder / "case.cases.json.gz")
        for position, (expected, actual) in enumerate(
            zip(case.each_set()[input_set].outputs, outputs, strict=False)
        ):
            np.save(folder / f"actual_{position}.npy", in_numpy_type(actual))
            if not case.expect_failure and not expected.ignored:
                np.save(folder / f"expected_{position}.npy", in_numpy_type(expected.array()))
        if log:
            (folder / "log.txt").write_text(log, encoding="utf-8", errors="replace")
        return relative.as_posix()

    def read_run(self) -> Run:
        return self.read_record(RUN, Run, FORMAT_VERSION)

    def read_record(self, name: str, kind: type[T], known_version: int) -> T:
        """A JSON file of the folder that has a `format_version`. Raises `InputError`."""
        path = self.path / name
        try:
            content = path.read_bytes()
            version = msgspec.json.decode(content, type=_Version).format_version
            if version > known_version:
                raise InputError(f"{path}: {newer_format(version, known_version)}")
            return msgspec.json.decode(content, type=kind)
        except OSError as error:
            raise InputError(f"{self.path} is not a run folder: {name}: {error.strerror}") from None
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise InputError(f"{path}: it is damaged: {error}") from None

    def read_results(self) -> list[Result]:
        """Where a case repeats, its last line counts. A last line that was cut short is left out."""
        with self.open_results() as file:
            return list({result.key: result for _, _, result in self.scan_results(file)}.values())

    def open_results(self) -> BinaryIO:
        try:
            if (self.path / RESULTS).is_file():
                return (self.path / RESULTS).open("rb")
        except OSError as error:
            raise InputError(f"{self.path / RESULTS}: cannot read it: {error.strerror}") from None
        raise InputError(f"{self.path} is not a run folder: it has no {RESULTS}")

    def scan_results(self, file: BinaryIO) -> Iterator[tuple[int, int, Result]]:
        """Each line's offset, length and result."""
        decoder, offset = msgspec.json.Decoder(Result), 0
        for number, line in enumerate(file, 1):
            try:
                yield offset, len(line), decoder.decode(line)
            except (msgspec.DecodeError, UnicodeDecodeError) as error:
                if line.strip() and not _is_cut_short(line):
                    raise InputError(f"{self.path / RESULTS}:{number}: it is damaged: {error}") from None
            offset += len(line)


def _is_cut_short(line: bytes) -> bool:
    """JSON escapes a CR, so one inside a line means that an editor has run whole lines together."""
    return not line.endswith(b"\n") and b"\r" not in line.rstrip()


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
