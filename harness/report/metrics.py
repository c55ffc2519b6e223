"""How near each whole model came to the reference and to its float model, in words."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness.judge.metrics import cosine_text
from harness.report.model_runs import ModelRun
from harness.report.text import counted
from harness.results.records import Result

_ALIKE = 0.99


class WholeModel(NamedTuple):
    result: Result
    facts: list[tuple[str, str]]  # each with its label


class _Layer(NamedTuple):
    position: int
    operator: str
    cosine: float  # of the reference with the float model

    def __str__(self) -> str:
        return f"layer {self.position} ({self.operator}, {cosine_text(self.cosine)})"


def whole_models(runs: Sequence[ModelRun]) -> list[WholeModel]:
    """Those that gave outputs."""
    found = []
    for run in runs:
        layers = [
            _Layer(position, operator, result.metrics.quantization.cosine)
            for position, operator, result in run.layers
            if result.metrics and result.metrics.quantization
        ]
        if run.whole and run.whole.metrics:
            found.append(WholeModel(run.whole, list(_facts(run.whole, layers))))
    return found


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
