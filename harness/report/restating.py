"""A stored result as reports show it, whichever release and machine wrote it.

Only the judge calls anything wrong: a result of that severity, and its elements beyond the tolerance.
A diagnosis counts elements by rules of its own, so it says that they differ.
"""

import re
import shlex
from pathlib import PurePosixPath

from msgspec.structs import replace

from harness import bundled
from harness.judge.status import Severity
from harness.results.records import Result, Run

_QUOTED = r'"[^"]*"'  # a name from the user's file, which stays as it is
_DIFFERING = {
    "is wrong": "differs",
    "are wrong": "differ",
    "wrong element": "differing element",
    "wrong values": "differing values",
}
_IMPRECISE = {"elements wrong": "elements beyond tolerance"}
_IN_A_WHEEL = "/harness/data/specs"


def restated(result: Result, run: Run) -> Result:
    if not (result.evidence or result.severity or result.repeat):
        return result
    message, evidence = message_text(result.message, result.severity), evidence_text(result.evidence)
    return replace(result, message=message, evidence=evidence, repeat=_portable(result, run))


def message_text(message: str, severity: Severity | None) -> str:
    return _reworded(message, _IMPRECISE) if severity is Severity.IMPRECISE else message


def evidence_text(evidence: str) -> str:
    return _reworded(evidence, _DIFFERING)


def _reworded(text: str, phrases: dict[str, str]) -> str:
    return re.sub("|".join((_QUOTED, *phrases)), lambda match: phrases.get(match[0], match[0]), text)


def _portable(result: Result, run: Run) -> str:
    """Earlier releases named a bundled spec by its path in their own install."""
    if "/specs/" not in result.repeat:
        return result.repeat
    try:
        program, verb, path, *flags = shlex.split(result.repeat)
    except ValueError:
        return result.repeat
    home, _, name = path.rpartition("/specs/")
    home += "/specs"
    if not (home.endswith(_IN_A_WHEEL) or (name == result.spec and _came_from_a_set(path, run))):
        return result.repeat
    return shlex.join([program, verb, bundled.PREFIX + name, *flags])


def _came_from_a_set(path: str, run: Run) -> bool:
    """Whether the run asked for the bundled suite, and for no path that leads to this file."""
    if run.request is None or not path.startswith("/"):
        return False
    own = [each for each in run.request.paths if each not in bundled.SETS]
    asked = not own or len(own) < len(run.request.paths)
    return asked and not any(PurePosixPath(path).is_relative_to(each) for each in own)
