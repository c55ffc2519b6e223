"""Operations that select elements by index, by key or by size."""

from harness.formats.tflite.builder import Builder, integers
from harness.formats.tflite.exporter import lowering
from harness.formats.tflite.helpers import broadcast_beyond, cast, fused, int32, reverse
from harness.formats.tflite.kernel_types import check_blocks
from harness.formats.tflite.model import OptionTable
from harness.formats.tflite.weights import has_zero_point
from harness.ir import Tensor, TensorType
from harness.ir.axes import as_written
from harness.ir.ops.lookup import EmbeddingLookup, Gather, HashtableLookup, TopK
from harness.ir.signature import I4, I32, Signature


@lowering(Gather)
def gather_(op: Gather, g: Builder) -> Tensor:
    inputs = [_like_result(g, op, op.input, op.output), op.indices]
    return g.emit(op.name, inputs, op.output, OptionTable("GatherOptions", {"Axis": as_written(op.axis)}))


@lowering(EmbeddingLookup)
def embedding_lookup(op: EmbeddingLookup, g: Builder) -> Tensor:
    table = op.values.type
    # TFLite's own operator takes no integers and no zero point, and dequantises only signed rows.
    is_own = not table.kind.is_integer and not has_zero_point(table)
    if table.kind.is_quantized and op.output.kind.is_float:
        is_own &= table.kind.element.storage in ("int4", "int8") and (
            table.is_blockwise or table.is_uniform_within(0)
        )
        is_own &= table.kind is not I4 or table.size // table.shape[0] % 2 == 0  # rows must be whole bytes
    if is_own:
        check_blocks(op, table, has_blocks=True)
        return g.emit(op.name, [int32(g, op.lookups), op.values], op.output)
    inputs = [_like_result(g, op, op.values, op.output), op.lookups]
    return g.stand_in("GATHER", inputs, op.output, OptionTable("GatherOptions"))


def _like_result(g: Builder, op: Signature, table: Tensor, out: TensorType) -> Tensor:
    """GATHER only copies."""
    if table.kind is out.kind:
        return table
    check_blocks(op, table.type)
    return g.helper("DEQUANTIZE", [table], out.with_shape(table.shape))


@lowering(HashtableLookup)
def hashtable_lookup(op: HashtableLookup, g: Builder) -> list[Tensor]:
    return g.emit_many(op.name, [op.lookups, op.keys, op.values], [op.output, op.hits])


@lowering(TopK)
def topk_v2(op: TopK, g: Builder) -> list[Tensor]:
    # Of equal values TFLite puts the earlier first and NNAPI the later, so the search runs backwards.
    backwards = reverse(g, op.input, op.input.rank - 1)
    places = TensorType(I32, op.indices.shape)
    values, indices = g.emit_many(
        op.name, [backwards, integers(op.k)], [op.values, op.indices if op.indices.kind is I32 else places]
    )
    operands = broadcast_beyond(g, [integers([op.input.shape[-1] - 1]), indices], indices.shape, 5)
    return [values, cast(g, g.helper("SUB", operands, indices.type, fused("SubOptions")), op.indices)]
