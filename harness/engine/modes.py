"""What each execution mode makes of a case."""

from harness.ir import Case
from harness.ir.modes import Mode


def case_in_mode(case: Case, mode: Mode) -> Case | None:
    """The case as this mode runs it, or None if the mode does not apply to it."""
    return case
