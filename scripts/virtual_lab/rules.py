"""Rules that make a driver misbehave, and the file in which a phone keeps them."""

import json
import math
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.errors import suggest

from .common import locked

if TYPE_CHECKING:
    from harness.faults import Fault

CPU_DEVICE = "nnapi-reference"
PHASES = ("support", "compile", "execute")
# Each action, with the key that it takes beside those that limit a rule.
ACTIONS = {
    "refuse": None,
    "error": "code",
    "crash": None,
    "die": None,
    "hang": "seconds",
    "slow": "seconds",
    "crash-client": None,
    "noise": None,
    "unwritten": None,
    "fault": "name",
}
_LIMITS = ("op", "phase", "device", "skip", "count")


@dataclass
class Rule:
    """`skip` and `count` run down as calls match."""

    action: str
    op: str | None = None
    phase: str | None = None
    device: str | None = None
    skip: int = 0
    count: int | None = None
    seconds: float | None = None
    code: str = "OP_FAILED"
    name: str | None = None

    def matches(self, device: str, phase: str, operations: Collection[str]) -> bool:
        usual = ("support", "compile") if self.action == "refuse" else ("execute",)
        return (
            (device == self.device if self.device else device != CPU_DEVICE)
            and (phase == self.phase if self.phase else phase in usual)
            and (self.op is None or self.op in operations)
        )

    def fault(self) -> "Fault":
        """`name`, limited to `op` unless it has a limit of its own. Raises `ValueError`."""
        from harness.faults import Fault

        name = self.name or ""
        return Fault.parse(f"{name}@{self.op}" if self.op and "@" not in name else name)

    def fire(self) -> bool:
        """Counts a matching call, and says whether to act on it."""
        if self.skip:
            self.skip -= 1
            return False
        if self.count == 0:
            return False
        if self.count is not None:
            self.count -= 1
        return True


def parse_rule(text: str) -> Rule:
    """Raises `ValueError`."""
    action, *pairs = text.split(",")
    keys = [*_LIMITS, *filter(None, [ACTIONS[one_of("action", action, ACTIONS)]])]
    values = {}
    for pair in pairs:
        key, _, value = pair.partition("=")
        values[key] = _READERS[one_of(f"key for {action}", key, keys)](value)
    rule = Rule(action, **values)
    if action == "fault" and rule.name is None:
        raise ValueError("fault needs name=FAULT")
    if action == "fault":
        rule.fault()
    if action in ("fault", "unwritten") and rule.phase not in (None, "execute"):
        raise ValueError(f"{action} acts only when a model executes")
    return rule


def one_of(what: str, word: str, known: Collection[str]) -> str:
    if word not in known:
        advice = suggest(word, known) or f"; there are {', '.join(known)}"
        raise ValueError(f'unknown {what} "{word}"{advice}')
    return word


def whole_number(text: str) -> int:
    if not text.isdecimal():
        raise ValueError(f'"{text}" is not a whole number')
    return int(text)


def _seconds(text: str) -> float:
    if not 0 <= float(text) < math.inf:
        raise ValueError(f'"{text}" is not a number of seconds')
    return float(text)


# These three import NumPy, which most starts can do without.
def _operation(text: str) -> str:
    from harness.ir import OPERATION_CODES

    return one_of("operation", text, OPERATION_CODES)


def _code(text: str) -> str:
    from harness.ir.nnapi.codes import ResultCode

    return one_of("code", text, [code.name for code in ResultCode if code])


def _fault(text: str) -> str:
    from harness.faults import Fault

    return str(Fault.parse(text))


_READERS: dict[str, Callable[[str], Any]] = {
    "op": _operation,
    "phase": lambda text: one_of("phase", text, PHASES),
    "device": str,
    "skip": whole_number,
    "count": whole_number,
    "seconds": _seconds,
    "code": _code,
    "name": _fault,
}


class RuleBook:
    """A phone's rules, which its drivers and `labctl` share."""

    def __init__(self, folder: Path) -> None:
        self._rules = folder / "rules.json"
        self._resets = folder / "resets"

    def add(self, rules: Sequence[Rule]) -> None:
        with self._editing() as kept:
            kept += rules

    def reset(self) -> None:
        with self._editing() as kept, self._resets.open("a") as resets:
            kept.clear()
            resets.write(".")

    def resets(self) -> int:
        """How often the rules have been reset. A hung or dead driver waits for this to change."""
        return self._resets.stat().st_size if self._resets.exists() else 0

    def fire(self, device: str, phase: str, operations: Collection[str]) -> list[Rule]:
        """The rules that act on this call."""
        if not self._rules.exists():
            return []
        with self._editing() as kept:
            return [rule for rule in kept if rule.matches(device, phase, operations) and rule.fire()]

    @contextmanager
    def _editing(self) -> Iterator[list[Rule]]:
        with locked(self._rules.with_suffix(".lock")):
            stored = json.loads(self._rules.read_text()) if self._rules.exists() else []
            rules = [Rule(**fields) for fields in stored]
            yield rules
            if (edited := list(map(asdict, rules))) != stored:
                # A driver can be killed at any moment, and must not leave half a file.
                draft = self._rules.with_suffix(".new")
                draft.write_text(json.dumps(edited))
                draft.replace(self._rules)
