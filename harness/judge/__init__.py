"""Tolerances, the comparison of outputs, and the statuses that follow from it."""

from harness.judge.comparison import Comparison, compare
from harness.judge.status import Phase, Status
from harness.judge.tolerance import Override, Profile, Tolerance

__all__ = ["Comparison", "Override", "Phase", "Profile", "Status", "Tolerance", "compare"]
