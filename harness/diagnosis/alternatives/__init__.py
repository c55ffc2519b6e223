"""An operation with one thing changed. All of it follows from the signature's fields and traits."""

from collections.abc import Iterator

from harness.diagnosis.alternatives import attributes, operands, operations, windows
from harness.diagnosis.alternatives.base import Alternative, Site
from harness.ir.traits import Arithmetic

__all__ = ["Alternative", "Site", "alternatives_at"]


def alternatives_at(site: Site) -> Iterator[Alternative]:
    """The plainest first."""
    if site.op.traits.arithmetic not in (Arithmetic.NONE, Arithmetic.RANDOM):
        for family in (attributes, windows, operations, operands):
            yield from family.alternatives(site)
