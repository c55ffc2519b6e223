"""From a spec's file to a code object."""

import codecs
import contextlib
import importlib.util
import json
import re
from pathlib import Path
from types import CodeType

from harness import limits
from harness.dsl.problems import SpecError

# Python's compiler needs about 1 KB for each number in a list, so a JSON parser reads the long runs.
_NUMBER_RUN = re.compile(r"\[(\s*+[-0-9][-+.eE0-9, \t\n]{2048,}),")
_RUNS = "__number_runs__"


def read_source(path: Path) -> str:
    """The text of a spec, with plain newlines."""
    try:
        if path.stat().st_size > limits.SPEC_BYTES:
            raise SpecError(f"it is over the limit of {limits.in_mib(limits.SPEC_BYTES)} for a spec")
        raw = path.read_bytes()
    except OSError as error:
        raise SpecError(f"cannot read it: {error.strerror}") from None
    text = _decode(raw)
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise SpecError("it holds a NUL byte, so it is not UTF-8 text; save it as UTF-8", line)
    return text


def _decode(raw: bytes) -> str:
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return re.sub("\r\n?", "\n", raw.decode("utf-16", errors="replace"))
    try:
        return importlib.util.decode_source(raw)
    except (SyntaxError, LookupError, UnicodeError) as error:
        problem = str(error)
    try:
        raw.decode()
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise SpecError(f"byte 0x{raw[error.start]:02x} is not UTF-8; save the file as UTF-8", line) from None
    raise SpecError(f"its coding line cannot be used ({problem}); remove it", 1)


def compile_source(text: str, filename: str) -> tuple[CodeType, dict[str, object]]:
    """The code, and the global names that it needs besides the language's own."""
    slim, runs = _without_runs(text)
    if runs and _RUNS not in text:
        with contextlib.suppress(SyntaxError):  # the original text decides
            code = _compiled(slim, filename)
            # A run that was in a string or a comment leaves no name behind, and had to stay as it was.
            if runs.keys() <= _names_in(code):
                return code, runs
    return _compiled(text, filename), {}


def _compiled(text: str, filename: str) -> CodeType:
    return compile(text, filename, "exec", dont_inherit=True, optimize=0)


def _names_in(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names_in(x) for x in code.co_consts if isinstance(x, CodeType)))


def _without_runs(text: str) -> tuple[str, dict[str, object]]:
    """Rewrites `[1, 2, ..., 9]` as `[*RUN[0], 9]`, which means the same and ends on the same line.

    Without the subscript, a run in a `case` would be a pattern that captures.
    """
    runs: dict[str, object] = {}

    def lift(match: re.Match[str]) -> str:
        name = f"{_RUNS}{len(runs)}__"
        try:
            runs[name] = json.loads(f"[[{match[1]}]]")
        except ValueError:  # such as `1.` or `2 - 1`; all that JSON does accept means the same in Python
            return match[0]
        return f"[*{name}[0]," + "\n" * match[1].count("\n")

    return _NUMBER_RUN.sub(lift, text), runs
