"""Writes a reduced case, and tries each file on the device as `harness run` would read it."""

from collections.abc import Iterator
from pathlib import Path

from harness.dsl.writer import spec_text
from harness.engine.findings import Finding
from harness.engine.session import DeviceSession
from harness.formats.cases import WHOLE, write_cases
from harness.formats.registry import reproducer_format
from harness.judge import Status
from harness.loading.export import write_model
from harness.loading.loader import Loader, as_they_are
from harness.loading.selection import Selection
from harness.loading.sources import find_sources
from harness.models.options import ModelOptions
from harness.models.user_inputs import files_of

SPEC, CASE_FILE = "reduced.mod.py", "reduced.cases.json"


def write_and_check(smallest: Finding, session: DeviceSession, folder: Path, comment: str) -> Iterator[str]:
    """Lines for the user. Raises `OSError`."""
    case, spec, case_file = smallest.case, folder / SPEC, folder / CASE_FILE
    write_cases([case], case_file)
    spec.write_text(spec_text(case, comment), encoding="utf-8")
    yield f"Wrote {spec} and {case_file}"
    if case.more_sets:
        yield "It needs its input sets to run on one compilation, which only the case file can say."
    model_format = reproducer_format(case, session.model_formats)
    model = folder / model_format.name / f"model{model_format.suffixes[0]}"
    problem = write_model(case, model.parent, model_format, substitute_types=True)
    yield problem or f"Wrote {model}, with its inputs and expected outputs"
    files = {spec: (spec, Selection()), case_file: (case_file, Selection())}
    if not problem:
        files[model] = _as_run(model, case.relaxed)
    for file, (path, selection) in files.items():
        instead = _what_else(path, selection, session, smallest.judgement.status)
        yield f"{file} does NOT reproduce it: {instead}" if instead else f"{file} reproduces it on the device"


def _as_run(model: Path, relaxed: bool) -> tuple[Path, Selection]:
    """ONNX's layout brings its own inputs. Another model is given those beside it."""
    if any(source.has_test_data for source in find_sources([model.parent])[0]):
        return model.parent, Selection()
    inputs = tuple(file for file in files_of(str(model.parent)) if Path(file).name.startswith("input"))
    options = ModelOptions(inputs, relaxed=relaxed)
    return model, Selection(names=frozenset([model.stem + WHOLE]), models=options)


def _what_else(path: Path, selection: Selection, session: DeviceSession, status: Status) -> str:
    """What happens in place of the failure, or nothing."""
    (loaded,) = Loader(selection=selection).map(as_they_are, find_sources([path])[0])
    if not loaded.value:
        return f"the harness cannot run it ({loaded.problem or 'it has no case'})"
    judgement = session.check(loaded.value[0]).judgement
    if judgement.status is status and not judgement.broken_rule:
        return ""
    return f"there it is {': '.join(filter(None, (judgement.status, judgement.message)))}"
