"""Operations that select elements by index, by key or by size."""

from harness.formats.onnx.builder import Builder, constant, integers
from harness.formats.onnx.exporter import lowering
from harness.formats.onnx.helpers import cast, reverse
from harness.ir import Tensor, TensorType
from harness.ir.ops.lookup import EmbeddingLookup, Gather, TopK
from harness.ir.signature import I64


@lowering(Gather)
def gather(op: Gather, g: Builder) -> Tensor:
    return g.emit("Gather", [op.input, op.indices], op.output, axis=op.axis)


@lowering(EmbeddingLookup)
def embedding_lookup(op: EmbeddingLookup, g: Builder) -> Tensor:
    return g.emit("Gather", [op.values, op.lookups], op.output, axis=0)


@lowering(TopK)
def top_k(op: TopK, g: Builder) -> list[Tensor]:
    """Of equal values ONNX puts the earlier first, and NNAPI the later, so the rows are reversed."""
    x, last = op.input, op.input.rank - 1
    outs = [op.values, TensorType(I64, op.indices.shape)]
    values, places = g.emit_many("TopK", [reverse(g, x, last), integers([op.k])], outs, axis=last)
    places = cast(g, places, op.indices.kind)
    return [values, g.helper("Sub", [constant(places.kind, x.shape[last] - 1), places], op.indices)]
