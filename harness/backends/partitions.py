"""Words for the parts of a whole model that a target computes, between those on the CPU."""

import itertools
from collections.abc import Sequence

_PARTITIONS_SHOWN = 30


def at_indexes(operator: str, indexes: Sequence[int]) -> str:
    places = ", ".join(map(str, sorted(indexes)))
    return f"{operator} at {'indexes' if indexes[1:] else 'index'} {places}" if indexes else operator


def describe_partitions(partitions: Sequence[Sequence[int]]) -> str:
    """A sentence to follow the one on what is left. Each partition is its operators' indexes in the file."""
    if not partitions:
        return ". It computes nothing"
    shown = "; ".join(filter(None, map(_ranges, partitions[:_PARTITIONS_SHOWN])))
    more = "; ..." if len(partitions) > _PARTITIONS_SHOWN else ""
    count = f"{len(partitions):,} partition{'s' if partitions[1:] else ''}"
    return f". It computes {count}" + (f": operators {shown}{more}" if shown else "")


def _ranges(indexes: Sequence[int]) -> str:
    groups = itertools.groupby(enumerate(sorted(indexes)), lambda pair: pair[1] - pair[0])
    runs = ([index for _, index in group] for _, group in groups)
    return ", ".join(f"{run[0]} to {run[-1]}" if run[1:] else str(run[0]) for run in runs)
