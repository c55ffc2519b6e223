"""What `source/models.js` draws: each model on each device."""

import shlex
from collections.abc import Iterator

from harness.judge.metrics import MOST_DECIBELS, Metrics, cosine_text
from harness.report.location import headline
from harness.report.model_runs import ModelRun, is_model, with_signature
from harness.report.summary import Summary
from harness.report.text import printable, shortened, without_flags
from harness.results.location import Location
from harness.results.records import Result, Run

Json = dict[str, object]

_MODELS_KEPT = 500
_LAYER_BYTES = 150
_TEXT_LENGTH = 600


def models_data(summary: Summary, room: int) -> Json:
    """The layers of all models together take about `room` bytes at most."""
    models = []
    for run in summary.model_runs[:_MODELS_KEPT]:
        fits = (size := len(run.layers) * _LAYER_BYTES) <= room
        room -= size if fits else 0
        models.append(
            _model(run, summary) | {"layers": list(_layers(run, summary.location)) if fits else None}
        )
    return {"models": models, "modelsLeftOut": len(summary.model_runs) - len(models)}


def _text(text: str) -> str:
    return printable(shortened(text, _TEXT_LENGTH))


def _model(run: ModelRun, summary: Summary) -> Json:
    split, accumulated = run.split, summary.location and summary.location.accumulated
    return {
        **{key: printable(getattr(run, key)) for key in ("spec", "name", "device", "mode")},
        "whole": run.whole and _whole(run.whole),
        "stretches": [printable(each.case) for each in run.stretches],
        "split": split and {"partitions": split.partitions},
        "notAccumulated": _text(accumulated.problem) if accumulated else "",
        "located": _text(f"{headline(summary.location).rstrip('.')}.") if summary.location else "",
        "commands": _commands(run, summary.run),
    }


def _whole(result: Result) -> Json:
    metrics = result.metrics
    kinds = (metrics, metrics.quantization, metrics.against) if metrics else (None,) * 3
    return {
        "case": printable(result.case),
        "message": _text(result.message),
        "metrics": [each and [*_figures(each), each.top1] for each in kinds],
    }


def _figures(metrics: Metrics) -> tuple[str, float | None]:
    """The decibels are None where there is no noise."""
    return cosine_text(metrics.cosine), metrics.sqnr_db if metrics.sqnr_db < MOST_DECIBELS else None


def _layers(run: ModelRun, location: Location | None) -> Iterator[list[object]]:
    split = run.split
    errors = {each.case: each.error for each in location.layers} if location else {}
    accumulated = location.accumulated.layers if location and location.accumulated else {}
    for position, operator, result in run.layers:
        alone, so_far = result.metrics, accumulated.get(position)
        beside_float = so_far or alone
        kinds = (
            alone,
            so_far,
            beside_float and beside_float.quantization,
            beside_float and beside_float.against,
        )
        yield [
            position,
            printable(operator),
            printable(result.case.removeprefix(run.name)),
            split and split.places.get(position, split.otherwise),
            [each and _figures(each) for each in kinds],
            str(errors.get(result.case) or ""),
        ]


def _commands(run: ModelRun, record: Run) -> dict[str, str]:
    """Those that measure what this run may not have. A case file or a folder of test data has none."""
    example = run.whole or (run.layers[0].result if run.layers else run.stretches[0])
    if not is_model(example):
        return {}
    if record.command[1:2] == ["locate"]:
        words = without_flags(record.command[2:], "--out", "--log-file")
        words = [word for word in words if word not in ("--scrub", "--accumulate")]
    else:
        request = record.request
        paths = request.paths if request else ()
        path = next((each for each in paths if f"/{each}".endswith(f"/{run.spec}")), None)
        path = path or (f"{paths[0].rstrip('/')}/{run.spec}" if len(paths) == 1 else run.spec)
        flags = without_flags(request.repeat_flags if request else (), "--variations", "--min-cosine")
        words = [path, "--device", record.entries.get(run.device, run.device), *flags]
    words = with_signature(words, run.spec, run.name)
    against = ["--against", "FLOAT_MODEL"] if without_flags(words, "--against") == words else []
    commands = {
        "run": ["harness", "run", *words],
        "accumulate": ["harness", "locate", *words, "--accumulate"],
        "against": ["harness", "locate" if record.command[1:2] == ["locate"] else "run", *words, *against],
    }
    return {name: printable(shlex.join(each)) for name, each in commands.items()}
