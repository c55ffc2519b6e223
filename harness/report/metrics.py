"""How near each whole model came to the reference and to its float model, in words."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness.formats.cases import WHOLE
from harness.judge.metrics import cosine_text
from harness.report.text import counted
from harness.results.records import Result

_ALIKE = 0.99
_LAYER = re.compile(r"(.*)_(\d{3,})_(.*)")


class WholeModel(NamedTuple):
    result: Result
    facts: list[tuple[str, str]]  # each with its label


class _Layer(NamedTuple):
    position: int
    operator: str
    cosine: float  # of the reference with the float model

    def __str__(self) -> str:
        return f"layer {self.position} ({self.operator}, {cosine_text(self.cosine)})"


def whole_models(measured: Sequence[Result]) -> list[WholeModel]:
    """From the results that have metrics."""
    wholes, layers = [], defaultdict(list)
    for result in measured:
        named = None if result.case.endswith(WHOLE) else _LAYER.fullmatch(result.case)
        if named and result.metrics and (lost := result.metrics.quantization):
            layer = _Layer(int(named[2]), named[3], lost.cosine)
            layers[result.spec, named[1] + WHOLE, result.device, result.mode].append(layer)
        else:
            wholes.append(result)
    return [WholeModel(each, list(_facts(each, sorted(layers[each.key])))) for each in wholes]


def _facts(result: Result, layers: Sequence[_Layer]) -> Iterator[tuple[str, str]]:
    assert result.metrics
    yield "Device against the reference", str(result.metrics)
    if result.metrics.against:
        yield "Reference against the float model", str(result.metrics.quantization)
        yield "Device against the float model", str(result.metrics.against)
    if layers:
        lowest = min(layers, key=lambda each: each.cosine)
        first = next((each for each in layers if each.cosine < _ALIKE), None)
        falls = (
            f"the cosine first falls under {_ALIKE} at {first}" if first else f"no cosine is under {_ALIKE}"
        )
        yield f"Quantisation, in {counted(len(layers), 'layer')}", f"{falls}; the lowest is at {lowest}"
