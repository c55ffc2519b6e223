"""The weights and the bias of a convolution or a matrix product.

Quantised weights go with activations of any type. With float ones, which is called dynamic range, the answer
is the float product with the dequantised weights.
"""

from collections.abc import Collection, Sequence

from harness.ir.graph import Graph, Operation
from harness.ir.signature import F32, INTEGER, PER_CHANNEL, QUANTIZED, REAL, Reader, Signature
from harness.ir.traits import Arithmetic
from harness.ir.types import Tensor, TensorType


def read_weights(r: Reader, role: str, x: Tensor, rank: int | Collection[int]) -> Tensor:
    quantized = () if x.kind.is_integer else (*QUANTIZED, PER_CHANNEL)
    return r.tensor(role, quantized if x.kind.is_quantized else (x.kind, *quantized), rank)


def read_bias(r: Reader, x: Tensor, weights: Tensor, channel_axis: int) -> Tensor:
    """One unit of an integer bias is worth the input's scale times that of the channel's weights.

    Where a channel has several blocks there is no such product, so an integer bias has a scale of its own.
    """
    bias = r.tensor("bias", (*INTEGER, F32) if x.kind.is_quantized else x.kind, 1)
    r.shaped(bias, weights.shape[channel_axis])
    if weights.kind is PER_CHANNEL and weights.type.channel_axis != channel_axis:
        r.fail(f"has its scales along axis {weights.type.channel_axis}, not {channel_axis}", weights)
    if bias.kind.is_integer and weights.scale:
        r.quantized(bias, x.scale * weights.scale, 0)
    elif bias.kind.is_integer and not weights.type.is_uniform_within(channel_axis):
        r.require(bias.scale, "needs a scale, or to be float32, since the weights are in blocks", bias)
    return bias


def bias_scales(x: Tensor, weights: Tensor, bias: Tensor, channel_axis: int) -> tuple[float, ...]:
    """What one unit of an integer bias is worth: in each channel, or in all."""
    declared = weights.type
    if not declared.is_uniform_within(channel_axis):
        return (bias.scale,)
    scales = declared.each_scale or (declared.scale,)
    if declared.blocks and declared.scaled_axes:
        size = declared.blocks.shape[channel_axis]
        scales = tuple(scales[channel // size] for channel in range(declared.shape[channel_axis]))
    return tuple(x.scale * scale for scale in scales)


def needs_floats(graph: Graph, operation: Operation, signature: type[Signature]) -> bool:
    """Whether it has blocks other than those of weights, or of what it converts or passes on."""
    if signature.traits.arithmetic in (Arithmetic.CONVERT, Arithmetic.NONE):
        return False
    inputs, outputs = (
        [graph.operands[i].type for i in ends] for ends in (operation.inputs, operation.outputs)
    )
    copies = signature.traits.moves_data and any(y.kind.is_quantized for y in outputs)
    return any(
        x.blocks and (copies or position != signature.weights_input)
        for position, x in enumerate(inputs + outputs)
    )


def product_output(r: Reader, x: Tensor, shape: Sequence[int] | None) -> TensorType:
    """The next output. It usually has the type of `x`, but the sums can be stored in any."""
    others = () if x.kind.is_integer else tuple(kind for kind in REAL + QUANTIZED if kind is not x.kind)
    return r.output_from(x, shape, (x.kind, *others))
