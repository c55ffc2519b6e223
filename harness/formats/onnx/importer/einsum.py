"""Einstein's summation, as matrix products of two operands at a time."""

import math
from collections.abc import Sequence

from harness.formats.onnx.importer.common import matmul, reshaped, total, transposed
from harness.formats.onnx.importer.context import ImportContext, Value, require
from harness.formats.onnx.importer.registry import imports

#: A letter, or the distance from the end of an ellipsis.
Label = str | int
Term = tuple[Value, list[Label]]


@imports("Einsum")
def einsum(s: ImportContext) -> Value:
    s.widen()
    given, arrow, wanted = s.text("equation").replace(" ", "").partition("->")
    terms = [(x, _labels(text, x.rank)) for x, text in zip(s.every_input(), given.split(","), strict=True)]
    if not arrow:
        wanted = "..." + "".join(sorted(each for each in given if each.isalpha() and given.count(each) == 1))
    result = _labels(wanted, len(s.out.shape))
    term, *rest = [_without_units(x, labels) for x, labels in terms]
    while rest:
        other, *rest = rest
        term = _contracted(term, other, [*result, *(label for _, labels in rest for label in labels)])
    x, labels = _summed(term, result)
    return reshaped(transposed(x, *(labels.index(each) for each in result if each in labels)), *s.out.shape)


def _labels(text: str, rank: int) -> list[Label]:
    head, dots, tail = text.partition("...")
    labels: list[Label] = [*head, *range(rank - len(head + tail) if dots else 0, 0, -1), *tail]
    require(len(labels) == rank, f'"{text}" does not name {rank} axes')
    require(len(set(labels)) == rank, "it takes a diagonal")
    return labels


def _without_units(x: Value, labels: Sequence[Label]) -> Term:
    """An axis of extent 1 may broadcast, so it counts as absent."""
    kept = [axis for axis, extent in enumerate(x.shape) if extent != 1]
    return reshaped(x, *(x.shape[axis] for axis in kept)), [labels[axis] for axis in kept]


def _summed(term: Term, needed: Sequence[Label]) -> Term:
    x, labels = term
    axes = [axis for axis, label in enumerate(labels) if label not in needed]
    return total(x, *axes, keep=False), [label for label in labels if label in needed]


def _contracted(a: Term, b: Term, needed: Sequence[Label]) -> Term:
    a, b = _summed(a, [*needed, *b[1]]), _summed(b, [*needed, *a[1]])
    extents = {label: extent for x, labels in (a, b) for label, extent in zip(labels, x.shape, strict=True)}
    batches = [label for label in a[1] if label in b[1] and label in needed]
    depth = [label for label in a[1] if label not in needed]
    rows, columns = [each for each in a[1] if each not in b[1]], [each for each in b[1] if each not in a[1]]

    def matrices(term: Term, *groups: list[Label]) -> Value:
        x = transposed(term[0], *(term[1].index(label) for group in groups for label in group))
        return reshaped(x, *(math.prod(extents[label] for label in group) for group in groups))

    labels = batches + rows + columns
    y = matmul(matrices(a, batches, rows, depth), matrices(b, batches, depth, columns))
    return reshaped(y, *(extents[label] for label in labels)), labels
