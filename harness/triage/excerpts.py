"""Some operations of a case, as a case of their own with the reference's answers."""

from collections.abc import Sequence

from harness.ir import Case, Operation
from harness.ir.excerpts import cut, graph_of
from harness.reference.answers import activations, answered

__all__ = ["cut", "excerpt", "graph_of"]


def excerpt(case: Case, operations: Sequence[Operation]) -> Case:
    """What the left-out operations computed arrives as inputs. Raises as `answered` does."""
    first, *others = (cut(each, operations, activations(each)) for each in case.each_set())
    return answered(first.followed_by(others))
