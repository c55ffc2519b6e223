"""What outputs hold before a job runs, so that one that is never written shows. See `src/poison.h`."""

from collections.abc import Iterable

from harness.backends.runner.wire import words
from harness.ir import DataType

# Two each. These are NaN in float32 and in float16, which no tolerance lets through.
_FLOAT_POISONS = (0x7FA57FA5, 0xFF5AFF5A)
_OTHER_POISONS = (0x3CC35AA5, 0xC33CA55A)


def poison_pair(kind: DataType) -> tuple[int, int]:
    """One word for the first run, and one for the run that confirms it."""
    return _FLOAT_POISONS if kind.is_float else _OTHER_POISONS


def poisons(kinds: Iterable[DataType]) -> bytes:
    """A pair for each output, as the runner reads them."""
    return words([word for kind in kinds for word in poison_pair(kind)])
