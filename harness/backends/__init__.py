"""The Backend protocol, and the backends that come with the harness."""

from harness.backends.base import Backend, Ending, Outcome, Target
from harness.results.records import Identity

__all__ = ["Backend", "Ending", "Identity", "Outcome", "Target"]
