"""Conversions between element types."""

from harness.formats.onnx.builder import Builder, constant
from harness.formats.onnx.exporter import lowering
from harness.formats.onnx.helpers import cast
from harness.ir import DataType, Tensor
from harness.ir.ops.conversion import Cast, Dequantize, Quantize
from harness.ir.signature import BOOL8, F32, I32, I64


@lowering(Cast, any_extent=True)
def cast_(op: Cast, g: Builder) -> Tensor:
    x, kind = op.input, op.output.kind
    if _needs_clip(x.kind, kind):
        # Every bound below 32 bits is exact in these two types.
        x = cast(g, x, F32 if x.kind.is_float else I64 if x.kind is I64 else I32)
        x = g.helper("Clip", [x, *(constant(x.kind, end) for end in kind.bounds)], x.type)
    return g.node("Cast", [x], [op.output], to=kind)[0]


def _needs_clip(source: DataType, target: DataType) -> bool:
    """NNAPI saturates at the ends of a narrow type, where ONNX wraps or leaves the result open."""
    if not target.is_quantized or source is BOOL8:
        return False
    return source.is_float or source.bounds[0] < target.bounds[0] or source.bounds[1] > target.bounds[1]


@lowering(Quantize, any_extent=True)
def quantize(op: Quantize, g: Builder) -> Tensor:
    """ONNX gives a scale the type of the real numbers, and only float32 holds it exactly."""
    return g.stored(cast(g, g.real(op.input), F32), op.output)


@lowering(Dequantize, any_extent=True)
def dequantize(op: Dequantize, g: Builder) -> Tensor:
    return cast(g, g.real(op.input), op.output.kind)
