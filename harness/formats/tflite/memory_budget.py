"""A bound on the memory that reading one file takes."""

from harness import limits
from harness.errors import InputError

_BASE = 64 * limits.MIB
_GROWTH = 32  # sparse 4-bit weights grow most on their way to float32


class MemoryBudget:
    """Tables can share their vectors, and constants can be computed, so a small file can ask for much."""

    def __init__(self, file_size: int) -> None:
        self._total = self._left = min(_BASE + _GROWTH * file_size, 4 * limits.MODEL_BYTES)

    @property
    def is_spent(self) -> bool:
        return self._left < 0

    def spend(self, size: int) -> None:
        """Call this before allocating."""
        self._left -= size
        if self.is_spent:
            raise InputError(
                f"its tables and constants would unpack to over {limits.in_mib(self._total)}, "
                "which is absurd for a file of its size"
            )
