"""What `harness locate` found, in words. The terminal and the page both use them."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import urlencode

from harness.judge.comparison import brief_name
from harness.judge.status import Status
from harness.report.restating import evidence_text
from harness.report.text import counted, listed, printable
from harness.results.folder import HTML
from harness.results.location import LayerVerdict, Location, Reproducer, Verdict

_NAME_LENGTH = 90
_SEEDED = (
    "seeded. A fault that depends on the values, such as an overflow, is likely to show only on "
    "your real inputs; give them with --input"
)


def describe(location: Location, folder: Path) -> str:
    lines = [headline(location)]
    lines += (f"  {label + ':':<14}{text}" for label, text in facts(location))
    if location.reproducer:
        lines += _reproducer(location.reproducer, folder)
    return printable("\n".join([*lines, f"Report: {folder / HTML}"]))


def headline(location: Location) -> str:
    if first := location.first_wrong:
        lead = "First wrong" if location.finished else "The search did not finish. First wrong so far"
        if not first.only_with:
            return f"{lead}: {first}"
        start, *between = first.only_with
        if not between:
            return f"{lead}: {start} followed by {first}. Each is right alone."
        return f"{lead}: {first}, but only in one graph with the layers from {start} on"
    if not location.finished:
        return "The search did not finish, and found nothing wrong so far."
    if location.whole and location.whole.status.is_failure:
        return "The whole model goes wrong, but no layer, pair or stretch of it does."
    right = sum(layer.status is Status.PASS for layer in location.layers)
    if not right:
        return "The device computed no layer, so nothing is known of it."
    if location.not_tested:
        computed = f"The {counted(right, 'layer')} that it computed {'is' if right == 1 else 'are'} right"
        return (
            f"{computed}, but {len(location.not_tested):,} of {len(location.layers):,} could not be tested."
        )
    if right < len(location.layers):
        return (
            f"Nothing is wrong in the {right:,} of {counted(len(location.layers), 'layer')} that it computed."
        )
    return f"Nothing is wrong in {counted(right, 'layer')}, alone or together."


def facts(location: Location) -> Iterator[tuple[str, str]]:
    """Each with its label."""
    if first := location.first_wrong:
        yield "Name", brief_name(first.name, _NAME_LENGTH)
        yield from _failure(first)
    if whole := location.whole:
        detail = whole.error if whole.error and whole.status is not Status.FALLBACK else whole.message
        yield "Whole model", f"{whole.status}" + (f": {detail}" if whole.message else "")
        if whole.metrics:
            yield "Its outputs", str(whole.metrics)
        if whole.metrics and whole.metrics.against:
            yield "Quantisation", f"on the reference, against the float model: {whole.metrics.quantization}"
            yield "Both", f"on the device, against the float model: {whole.metrics.against}"
        if not first and whole.status.is_failure:
            yield from _failure(whole)
    if location.intermittent:
        rate = f"it failed in {location.failed_runs} of {location.runs} runs"
        advice = "" if first else "; a higher --repeat may find the layer"
        yield "Intermittent", f"{rate} ({location.failed_runs / location.runs:.0%}){advice}"
    for label, layers in layer_lists(location).items():
        if layers or (label == "On the CPU" and location.layers):
            yield label, _by_operation(layers) or "no layer"
    if location.accumulated and location.accumulated.problem:
        yield (
            "Accumulated",
            f"{counted(len(location.accumulated.layers), 'layer')} measured; {location.accumulated.problem}",
        )
    if location.seeded_inputs and location.finished and not (first or (whole and whole.status.is_failure)):
        yield "Inputs", _SEEDED
    yield "Device", f"{location.device}: {location.identity}, {counted(location.compilations, 'compilation')}"


def address_of(location: Location, case: str) -> str:
    """Where the page shows one of its results."""
    place = {"view": "result", "spec": location.model, "case": case, "on": location.device, "in": "sync"}
    return "#" + urlencode({key: printable(value) for key, value in place.items()})


def layer_lists(location: Location) -> dict[str, list[LayerVerdict]]:
    """By the label that each has among the facts."""
    layers, first = location.layers, location.first_wrong
    return {
        "Also wrong": [each for each in layers if each.status.is_failure and each != first],
        "On the CPU": [each for each in layers if each.index in location.fell_back],
        "Not tested": [each for each in layers if each.index in location.not_tested],
        "Not tried": [each for each in layers if each.status is Status.SKIP],
    }


def by_operator(layers: Sequence[LayerVerdict]) -> dict[str, list[LayerVerdict]]:
    found: dict[str, list[LayerVerdict]] = {}
    for layer in layers:
        found.setdefault(layer.operator, []).append(layer)
    return found


def _failure(verdict: LayerVerdict | Verdict) -> Iterator[tuple[str, str]]:
    if verdict.error:
        is_average = verdict.status is Status.FAIL and verdict.error.ratio <= 1
        yield "Error", f"{verdict.error}{' in one element; it fails on average' if is_average else ''}"
    yield "Result", f"{verdict.status}: {verdict.message}"
    if diagnosis := ": ".join(
        filter(None, (" or ".join(verdict.diagnosis), evidence_text(verdict.evidence)))
    ):
        yield "Diagnosis", diagnosis


def _by_operation(layers: Sequence[LayerVerdict]) -> str:
    indexes = {name: [str(each.index) for each in alike] for name, alike in by_operator(layers).items()}
    return "; ".join(f"{name} at {listed(each, 20)}" for name, each in indexes.items())


def what_to_send(reproducer: Reproducer) -> tuple[str, str]:
    """For a report that lies beside it: what its folder holds, and a warning if one is due."""
    notes = " ".join(reproducer.notes)
    if not reproducer.folder:
        return notes, ""
    holds = "It holds the failing part as a case file and a model, the device's outputs and its identity."
    if not reproducer.scrubbed:
        warning = (
            "It holds the real weights and inputs of that part. To leave them out, run it again with --scrub."
        )
        return f"{holds} {notes}".strip(), warning
    holds += " It is scrubbed: its weights and inputs are random."
    if reproducer.shows_fault:
        return f"{holds} The fault still shows in it. {notes}".strip(), ""
    warning = (
        "The fault does NOT show in it. It needs the real values, so send one without --scrub if you can."
    )
    return f"{holds} {notes}".strip(), warning


def _reproducer(reproducer: Reproducer, folder: Path) -> Iterator[str]:
    if reproducer.folder and not reproducer.scrubbed:
        yield f"Reproducer: {folder / reproducer.folder}, with the real weights and inputs; see --scrub"
    elif reproducer.shows_fault:
        yield f"Reproducer: {folder / reproducer.folder}, scrubbed. The fault still shows in it."
    elif reproducer.folder:
        yield f"Reproducer: {folder / reproducer.folder}, scrubbed. The fault does NOT show in it:"
        yield "it needs the real values, so send a reproducer without --scrub if you can."
    yield from reproducer.notes
