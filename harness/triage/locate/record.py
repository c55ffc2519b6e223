"""Turns a search into a run folder's results and its `locate.json`."""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence

import numpy as np
from msgspec.structs import asdict, replace

from harness.engine.findings import Finding
from harness.engine.recorder import Recorder
from harness.engine.session import DeviceSession, Rules
from harness.ir import Array, Case
from harness.ir.network import Layer
from harness.judge import Status
from harness.judge.relaxed import relaxed
from harness.judge.tolerance import tolerance_for
from harness.loading.sources import Source
from harness.models.model import operation_name
from harness.results import location
from harness.results.folder import RunFolder
from harness.results.location import Error, LayerVerdict, Location, Place, Reproducer, Verdict
from harness.results.records import Result
from harness.triage.locate.search import Search
from harness.triage.locate.trials import Trial


def record_findings(search: Search, session: DeviceSession, source: Source, recorder: Recorder) -> None:
    trials = search.layers + [each for each in [search.culprit] if each and len(each.layers) > 1]
    wholes = [search.whole] if search.whole else []
    recorder.loaded(source, len(trials) + len(wholes), "")
    for finding in itertools.chain((trial.finding for trial in trials), wholes):
        placed = dataclasses.replace(finding, task=finding.task._replace(source=source))
        recorder.finding(session.column, placed)


def point_repeats(search: Search, folder: RunFolder, command: str) -> None:
    """`harness run` makes no case of a pair, a stretch or a GraphDef's layer, so `command` repeats those."""
    known = {trial.name for trial in search.layers if search.model.format.has_layer_cases}
    known.update(each.task.case.name for each in [search.whole] if each)
    results = folder.read_results()
    folder.rewrite([replace(r, repeat=command) if r.repeat and r.case not in known else r for r in results])


def location_of(
    search: Search, session: DeviceSession, source: Source, folder: RunFolder, reproducer: Reproducer | None
) -> Location:
    """Once the findings are recorded and their diagnoses settled."""
    results = {result.case: result for result in folder.read_results()}
    layers = tuple(_layer_verdict(trial, session.rules, results) for trial in search.layers)
    not_tested = tuple(trial.layers[0].index for trial in search.layers if not trial.was_offered)
    return Location(
        location.FORMAT,
        location.FORMAT_VERSION,
        source.spec,
        session.column,
        session.identity,
        search.finished,
        search.trials.compilations,
        _layer_verdict(search.culprit, session.rules, results) if search.culprit else None,
        _verdict(search.whole, session.rules, results) if search.whole else None,
        tuple(layer.index for layer in layers if layer.is_left_to_cpu and layer.index not in not_tested),
        layers,
        reproducer,
        not_tested,
        *search.recurrence,
        search.model.is_seeded,
    )


def _place(layer: Layer) -> Place:
    return Place(layer.index, operation_name(layer), layer.operator, layer.name)


def _layer_verdict(trial: Trial, rules: Rules, results: Mapping[str, Result]) -> LayerVerdict:
    *earlier, last = map(_place, trial.layers)
    verdict = asdict(_verdict(trial.finding, rules, results))
    del verdict["metrics"]
    return LayerVerdict(**asdict(last), **verdict, only_with=tuple(earlier))


def _verdict(finding: Finding, rules: Rules, results: Mapping[str, Result]) -> Verdict:
    result = results[finding.task.case.name]
    error = _error(finding, rules)
    return Verdict(
        result.case, result.status, result.message, error, result.diagnosis, result.evidence, result.metrics
    )


def _error(finding: Finding, rules: Rules) -> Error | None:
    """What is within the plain tolerance is not worth measuring a drift for."""
    if finding.judgement.status is not Status.FAIL:
        case = relaxed(finding.task.case) if finding.relaxed else finding.task.case
        if (error := _worst_error(case, finding.outputs, rules)) is None or error.ratio <= 1:
            return error
    return _worst_error(finding.case.each_set()[finding.failed_set], finding.outputs, rules)


def _worst_error(case: Case, outputs: Sequence[Array], rules: Rules) -> Error | None:
    errors = []
    for position, (output, actual) in enumerate(zip(case.outputs, outputs, strict=False)):
        if output.ignored or not actual.size or actual.shape != output.type.shape:
            continue
        want, got = output.array().astype(np.float64).ravel(), actual.astype(np.float64).ravel()
        tolerance = tolerance_for(case, output.type.kind, rules.profile, position, rules.overrides)
        with np.errstate(all="ignore"):
            same = (want == got) | (np.isnan(want) & np.isnan(got))
            sizes = np.where(same, 0, np.nan_to_num(np.abs(got - want), nan=np.inf, posinf=np.inf))
            allowed = tolerance.around(np.nan_to_num(want, posinf=0, neginf=0))
            worst = np.argmax(sizes / np.maximum(allowed, 1e-30))
        size = float(sizes[worst]) if np.isfinite(sizes[worst]) else None
        errors.append(
            Error(size, float(allowed[worst]), "steps" if output.type.kind.is_quantized else "absolute")
        )
    return max(errors, key=lambda error: error.ratio, default=None)
