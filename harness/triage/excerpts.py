"""Some operations of a case, as a case of their own with the reference's answers."""

from collections.abc import Sequence

from harness.ir import Case, Operation
from harness.ir.excerpts import cut
from harness.ir.validate import check_graphs
from harness.reference.activations import activations
from harness.reference.answers import with_reference_outputs


def excerpt(case: Case, operations: Sequence[Operation]) -> Case:
    """What the left-out operations computed arrives as inputs. Raises as `with_reference_outputs` does."""
    check_graphs(case.graphs)
    first, *others = (cut(each, operations, activations(each)) for each in case.each_set())
    return with_reference_outputs(first.followed_by(others))
