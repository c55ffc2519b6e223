"""A model on a device: its whole, where each layer ran, and how far off each is."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from harness.formats.cases import WHOLE
from harness.formats.registry import model_suffixes
from harness.judge.status import Status
from harness.report.text import without_flags
from harness.results.records import Result

_STRETCH = re.compile(r"(.*)_\d{3,}_.*_to_\d{3,}_.*")
_LAYER = re.compile(r"(.*)_(\d{3,})_(.*)")
# As `harness.backends.partitions` words them.
_LEFT = re.compile(r" at index(?:es)? (\d+(?:, \d+)*)")
_PARTITIONS = re.compile(r"\. It computes (?:nothing|([\d,]+) partitions?(?:: operators ([\d,;. to]+))?)")
_SUFFIXES = model_suffixes()


class Place(StrEnum):
    DEVICE = "device"
    CPU = "cpu"
    UNKNOWN = "unknown"


class LayerRun(NamedTuple):
    position: int  # among the file's operators
    operator: str
    result: Result


class Split(NamedTuple):
    """How the runtime divided the whole model."""

    partitions: int | None  # on the device, if the runtime said
    places: dict[int, Place]  # by position
    otherwise: Place


@dataclass
class ModelRun:
    spec: str
    name: str
    device: str
    mode: str
    whole: Result | None = None
    layers: list[LayerRun] = field(default_factory=list)
    stretches: list[Result] = field(default_factory=list)

    @property
    def split(self) -> Split | None:
        """None where the whole did not run, or its result does not say."""
        if (whole := self.whole) is None:
            return None
        if not (said := _PARTITIONS.search(whole.message)):
            # A failure under `--min-cosine` takes the place of whatever the message was.
            is_silent = "It ran as shipped" in whole.message or "--min-cosine" in whole.message
            is_taken = whole.metrics and whole.status in (Status.PASS, Status.FAIL, Status.FLAKY)
            return Split(None, {}, Place.DEVICE) if is_taken and not is_silent else None
        count, ranges = int((said[1] or "0").replace(",", "")), said[2] or ""
        places: dict[int, Place] = {}
        for first, last in re.findall(r"(\d+)(?: to (\d+))?", ranges):
            start, end = int(first), int(last or first)
            places |= {each.position: Place.DEVICE for each in self.layers if start <= each.position <= end}
        for indexes in _LEFT.findall(whole.message):
            places |= dict.fromkeys(map(int, indexes.split(", ")), Place.CPU)
        # ONNX Runtime may fold or replace a node, and then names it on neither side.
        is_cut = "..." in ranges
        return Split(count, places, Place.DEVICE if is_cut else Place.UNKNOWN if count else Place.CPU)


def is_model(result: Result) -> bool:
    return result.spec.lower().endswith(_SUFFIXES)


def with_signature(words: Sequence[str], spec: str, name: str) -> list[str]:
    """`locate` takes a file's first signature unless it is told another, which is in the model's name."""
    start = f"{_stem(spec)}_"
    is_needed = name.startswith(start) and without_flags(words, "--signature") == list(words)
    return [*words, f"--signature={name.removeprefix(start)}"] if is_needed else list(words)


def _stem(spec: str) -> str:
    return re.sub(r"\s", "_", spec.rpartition("/")[2].rpartition(".")[0])


def model_runs(results: Iterable[Result]) -> list[ModelRun]:
    """From the results that `is_model` holds for, and any others that have metrics."""
    runs: dict[tuple[str, str, str, str], ModelRun] = {}
    for result in results:
        is_whole = result.case.endswith(WHOLE) or result.case == _stem(result.spec)
        stretch = None if is_whole else _STRETCH.fullmatch(result.case)
        layer = None if is_whole or stretch else _LAYER.fullmatch(result.case)
        named = stretch or layer
        if not (named or result.metrics or result.case.endswith(WHOLE)):
            continue
        key = result.spec, named[1] if named else result.case.removesuffix(WHOLE), result.device, result.mode
        run = runs.setdefault(key, ModelRun(*key))
        if layer:
            run.layers.append(LayerRun(int(layer[2]), layer[3], result))
        elif stretch:
            run.stretches.append(result)
        else:
            run.whole = result
    for run in runs.values():
        run.layers.sort(key=lambda each: each.position)
    return list(runs.values())
