"""Operations that select elements by index, by key or by size."""

from harness.formats.tflite.builder import Builder, integers
from harness.formats.tflite.exporter import lowering
from harness.formats.tflite.helpers import broadcast_beyond, fused, reverse
from harness.formats.tflite.model import OptionTable
from harness.ir import Tensor
from harness.ir.ops.lookup import EmbeddingLookup, Gather, HashtableLookup, TopK
from harness.ir.signature import I32


@lowering(Gather)
def gather_(op: Gather, g: Builder) -> Tensor:
    return g.emit(op.name, [op.input, op.indices], op.output, OptionTable("GatherOptions", {"Axis": op.axis}))


@lowering(EmbeddingLookup)
def embedding_lookup(op: EmbeddingLookup, g: Builder) -> Tensor:
    if op.values.kind is I32 or op.values.zero_point:  # TFLite's own operator takes neither
        return g.stand_in("GATHER", [op.values, op.lookups], op.output, OptionTable("GatherOptions"))
    return g.emit(op.name, [op.lookups, op.values], op.output)


@lowering(HashtableLookup)
def hashtable_lookup(op: HashtableLookup, g: Builder) -> list[Tensor]:
    return g.emit_many(op.name, [op.lookups, op.keys, op.values], [op.output, op.hits])


@lowering(TopK)
def topk_v2(op: TopK, g: Builder) -> list[Tensor]:
    # Of equal values TFLite puts the earlier first and NNAPI the later, so the search runs backwards.
    backwards = reverse(g, op.input, op.input.rank - 1)
    values, indices = g.emit_many(op.name, [backwards, integers(op.k)], [op.values, op.indices])
    operands = broadcast_beyond(g, [integers([op.input.shape[-1] - 1]), indices], indices.shape, 5)
    return [values, g.helper("SUB", operands, op.indices, fused("SubOptions"))]
