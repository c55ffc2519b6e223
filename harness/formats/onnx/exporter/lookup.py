"""Operations that select elements by index, by key or by size."""

import numpy as np

from harness.formats.onnx.builder import Builder, constant, integers
from harness.formats.onnx.exporter import lowering
from harness.formats.onnx.formulas import Value
from harness.formats.onnx.helpers import cast, computing_in, reverse
from harness.ir import Tensor, TensorType
from harness.ir.axes import as_written
from harness.ir.ops.lookup import EmbeddingLookup, Gather, HashtableLookup, TopK
from harness.ir.signature import I64


@lowering(Gather, any_extent=True)
def gather(op: Gather, g: Builder) -> Tensor:
    inputs = [computing_in(g, op.input, op.output), op.indices]
    return g.emit("Gather", inputs, op.output, axis=as_written(op.axis))


@lowering(EmbeddingLookup, any_extent=True)
def embedding_lookup(op: EmbeddingLookup, g: Builder) -> Tensor:
    return g.emit("Gather", [computing_in(g, op.values, op.output), op.lookups], op.output, axis=0)


@lowering(HashtableLookup)
def hashtable_lookup(op: HashtableLookup, g: Builder) -> list[Tensor]:
    """A binary search, which of equal keys finds the one that NNAPI's does."""
    keys, wanted, (count,) = Value(g, op.keys), Value(g, op.lookups), op.keys.shape
    low, high = (wanted.like(np.full(wanted.shape, end)) for end in (0, count))
    for remaining in reversed(range(count.bit_length())):
        middle = (low + high) / 2
        middle = middle.where(middle.below(count), count - 1)
        probed = keys.take(middle)
        if remaining:
            low, high = (
                (middle + 1).where(probed.below(wanted), low),
                middle.where(probed.above(wanted), high),
            )
    hits = probed.equals(wanted)
    rows = g.helper("Gather", [op.values, middle.tensor], op.output, axis=0)
    mask = hits.reshape(*hits.shape, *[1] * (rows.rank - 1)).tensor
    missing = Tensor(op.output.with_shape(()), np.zeros((), rows.kind.dtype))  # not the zero point
    return [
        g.helper("Where", [mask, rows, missing], op.output),
        *g.node("Cast", [hits.tensor], [op.hits], helper=True, to=op.hits.kind),
    ]


@lowering(TopK)
def top_k(op: TopK, g: Builder) -> list[Tensor]:
    """Of equal values ONNX puts the earlier first, and NNAPI the later, so the rows are reversed."""
    x, last = op.input, op.input.rank - 1
    outs = [op.values, TensorType(I64, op.indices.shape)]
    values, places = g.emit_many("TopK", [reverse(g, x, last), integers([op.k])], outs, axis=last)
    places = cast(g, places, op.indices.kind)
    return [values, g.helper("Sub", [constant(places.kind, x.shape[last] - 1), places], op.indices)]
