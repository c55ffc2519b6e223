"""Runs a spec, and turns whatever goes wrong into one message with a file and a line."""

from collections.abc import Callable, Iterable
from pathlib import Path
from types import TracebackType

import numpy as np

from harness.dsl.expand import Expansion
from harness.dsl.namespace import names_of_checks, namespace_for
from harness.dsl.problems import SpecAborted, SpecError
from harness.dsl.source import compile_source, read_source
from harness.dsl.state import Spec
from harness.errors import InputError, suggest
from harness.files import UnreadableFile
from harness.ir import Case, InvalidGraph

_LONGEST_MESSAGE = 1000


def load_spec(path: Path, progress: Callable[[], None] = lambda: None) -> list[Case]:
    """Runs a `.mod.py` in this process and returns its cases. Raises `InputError`.

    `progress` is called after each case of a sweep, which may take long but always ends.
    """
    spec = Spec(path)
    expansion = Expansion(spec)
    names = namespace_for(spec, expansion)
    try:
        _run(spec, names)
        with np.errstate(all="ignore"):  # whatever the spec set; each conversion checks its own result
            return expansion.cases(progress)
    except (KeyboardInterrupt, UnreadableFile):
        raise
    except BaseException as error:
        line = _line(error, spec.filename) or expansion.line
        message = f"{path}{f':{line}' if line else ''}: {_describe(error, spec, expansion, names)}"
    finally:
        # These hold cycles, and the next spec should not have to wait for the collector to get the memory.
        names.clear()
        spec.latest_model = None
    raise InputError(message)


def _run(spec: Spec, names: dict[str, object]) -> None:
    code, needed = compile_source(read_source(spec.path), spec.filename)
    names.update(needed)
    exec(code, names)


def _line(error: BaseException, filename: str) -> int | None:
    if isinstance(error, SpecError) and error.line:
        return error.line
    if isinstance(error, SyntaxError) and error.filename == filename:
        return error.lineno
    innermost, entry = None, error.__traceback__
    while entry is not None:
        if entry.tb_frame.f_code.co_filename == filename:
            innermost = entry
        entry = entry.tb_next
    return _line_at(innermost) if innermost else None


def _line_at(entry: TracebackType) -> int | None:
    """A signal can arrive at a loop's jump, which may have no line; then the last line before it counts."""
    spans = entry.tb_frame.f_code.co_lines()
    lines = [line for start, _, line in spans if line and start <= entry.tb_lasti]
    return lines[-1] if lines else None


def _describe(error: BaseException, spec: Spec, expansion: Expansion, names: Iterable[str]) -> str:
    match error:
        case SpecError() | SpecAborted() | InvalidGraph():
            return str(error)
        case SyntaxError() if error.filename == spec.filename:
            return f"syntax error: {error.msg}"
        case SystemExit():
            return f"it called sys.exit({error.code!r}); a spec must run to its end"
        case MemoryError():
            return "it ran out of memory"
        case RecursionError():
            return "it recursed or nested too deeply"
        case NameError(name=str(name)):
            advice = suggest(name, [*names, *names_of_checks(spec, expansion)])
        case AttributeError(name=str(name)):
            advice = suggest(name, (known for known in dir(error.obj) if not known.startswith("_")))
        case _:
            advice = ""
    said = " ".join(str(error)[:_LONGEST_MESSAGE].split())
    return ": ".join(filter(None, (type(error).__name__, said))) + advice
