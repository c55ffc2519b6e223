"""From a spec's file to a code object."""

import contextlib
import io
import json
import re
import tokenize
from pathlib import Path
from types import CodeType

from harness import limits
from harness.dsl.problems import SpecError
from harness.files import decode_text, read_bytes

# Python's compiler needs about 1 KB for each number in a list, so a JSON parser reads the long runs.
_NUMBER_RUN = re.compile(r"\[(\s*+[-0-9][-+.eE0-9, \t\n]{2048,}),")
_RUNS = "__number_runs__"


def read_source(path: Path) -> str:
    """The text of a spec, with plain newlines."""
    content = read_bytes(path, limits.SPEC_BYTES)
    text = decode_text(path, content, _declared_encoding(content))
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise SpecError("it holds a NUL byte, so it is not UTF-8 text; save it as UTF-8", line)
    return text


def _declared_encoding(content: bytes) -> str:
    """A spec is Python, so a comment on its first or second line may name its encoding (PEP 263)."""
    try:
        return tokenize.detect_encoding(io.BytesIO(content).readline)[0]
    except SyntaxError as error:
        if str(error).startswith("unknown encoding"):
            raise SpecError(f"its coding line cannot be used ({error}); remove it", 1) from None
        return "utf-8"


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
