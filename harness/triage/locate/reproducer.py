"""What goes to the vendor: the smallest failing part as a case file and a model, and the device."""

from pathlib import Path

import msgspec
import numpy as np

from harness import __version__
from harness.diagnosis import Diagnoser
from harness.engine.findings import Finding
from harness.engine.session import DeviceSession
from harness.formats.cases import write_cases
from harness.formats.registry import ModelFormat, reproducer_format
from harness.ir import InvalidGraph
from harness.ir.graph import foreign_operations
from harness.loading.export import write_model
from harness.results.location import Reproducer
from harness.triage.locate.scrub import scrubbed
from harness.triage.locate.trials import Trials
from harness.triage.reducing import Symptom

FOLDER = "reproducer"
CASE_FILE = "reproducer.cases.json"

# Unlike trained weights, random ones can saturate an output and so hide a fault. Some faults need large ones.
_SPREADS = (1.0, 0.25, 2.0)


def write_reproducer(
    finding: Finding, session: DeviceSession, trials: Trials, out: Path, scrub: bool
) -> Reproducer:
    shows = True
    if scrub:
        if (made := _scrub(finding, trials)) is None:
            note = "There is no reproducer: the reference cannot answer it with synthetic values."
            return Reproducer("", scrubbed=True, shows_fault=False, notes=(note,))
        finding, shows = made
    folder = out / FOLDER
    folder.mkdir()
    write_cases([finding.case], folder / CASE_FILE)
    model_format = reproducer_format(finding.task.case, session.model_formats)
    notes = _write_model(finding, folder, model_format)
    for position, values in enumerate(finding.outputs):
        np.save(folder / f"actual{position}.npy", values)
    if finding.log and not scrub:  # on a phone, it can hold lines from the real model's runs
        (folder / "log.txt").write_text(finding.log, encoding="utf-8", errors="replace")
    (folder / "device.json").write_bytes(msgspec.json.format(msgspec.json.encode(session.identity)))
    readme = _readme(finding, session, notes, model_format)
    (folder / "README.txt").write_text(readme, encoding="utf-8", errors="replace")
    return Reproducer(FOLDER, scrub, shows, tuple(notes))


def _scrub(real: Finding, trials: Trials) -> tuple[Finding, bool] | None:
    """The scrubbed case on the device, and whether it fails as the real one does."""
    if foreign_operations(real.task.case.graphs):
        return None
    diagnoser, tried = Diagnoser(), []
    symptom = Symptom.of(real, diagnoser)
    for seed, spread in enumerate(_SPREADS):
        try:
            finding = trials.run(scrubbed(real.case, seed, spread))
        except InvalidGraph:
            continue
        if symptom.persists_in(Symptom.of(finding, diagnoser)):
            return finding, True
        tried.append(finding)
    return (tried[0], False) if tried else None


def _write_model(finding: Finding, folder: Path, model_format: ModelFormat) -> list[str]:
    failed_set = finding.failed_set
    if problem := write_model(
        finding.case.each_set()[failed_set], folder, model_format, substitute_types=False
    ):
        return [problem]
    return ["Only the case file holds the earlier input sets."] if failed_set else []


def _readme(finding: Finding, session: DeviceSession, notes: list[str], model_format: ModelFormat) -> str:
    case, judgement = finding.task.case, finding.judgement
    model, (inputs, outputs) = f"model{model_format.suffixes[0]}", model_format.tensor_files
    profile = session.rules.profile
    lines = [
        f"Operations: {', '.join(op.type for op in case.graphs[0].operations)}",
        f"Device: {session.identity}; device.json has the details",
        f"Result: {': '.join(filter(None, (judgement.status, judgement.message)))}",
        "",
        f"Feed {model} the {inputs} files. It should give {outputs}; the device gave actualN.npy.",
        *notes,
        "",
        f"With npu-harness {__version__}:",
        f"    harness run {CASE_FILE} --device NAME --tolerance {profile}",
    ]
    return "\n".join(lines) + "\n"
