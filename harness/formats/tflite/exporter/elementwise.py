"""Functions of each element of one tensor: mathematics, activations and conversions."""

import numpy as np

from harness.formats.tflite.builder import Builder, NotInTFLite, constant
from harness.formats.tflite.exporter import lowering
from harness.formats.tflite.helpers import broadcast_beyond, emit_unless_empty
from harness.formats.tflite.kernel_types import check_blocks, check_fixed_output
from harness.formats.tflite.model import OptionTable
from harness.formats.tflite.versions import SINCE, takes
from harness.ir import Tensor
from harness.ir.ops.activation import Elu, Gelu, HardSwish, Logistic, Relu, Relu1, Relu6, Tanh
from harness.ir.ops.conversion import Cast, Dequantize, Quantize
from harness.ir.ops.elementwise import Abs, Exp, Floor, Log, Neg, Rsqrt, Sin, Sqrt, Unary
from harness.ir.ops.logic import LogicalNot
from harness.ir.signature import BOOL8, I8, I16, SYMM8, U8, U16


@lowering(Abs, Exp, Floor, Log, Neg, Sin, Sqrt, HardSwish, Logistic, Relu, Relu6, Tanh)
@lowering(LogicalNot, Quantize)
def unary(op: Unary, g: Builder) -> Tensor:
    check_blocks(op, op.output)
    if op.output.kind is I16 and isinstance(op, Logistic | Tanh):  # in 8 bits, delegates take any scale
        check_fixed_output(op.name, op.output)
    return g.emit(op.name, [op.input], op.output)


@lowering(Dequantize)
def dequantize(op: Dequantize, g: Builder) -> Tensor:
    check_blocks(op, op.input.type)
    return emit_unless_empty(g, op.name, [op.input], op.output)


@lowering(Relu1)
def relu1(op: Relu1, g: Builder) -> Tensor:
    return g.emit("RELU_N1_TO_1", [op.input], op.output)


@lowering(Rsqrt)
def rsqrt(op: Rsqrt, g: Builder) -> Tensor:
    if op.input.kind is U8:
        raise NotInTFLite("TFLite has no uint8 form of RSQRT")
    x = op.input
    if x.kind is I8 and x.zero_point > I8.bounds[0]:
        # TFLite stops at a value below 0. NNAPI gives the greatest result there, as both do for 0.
        x = g.helper("RELU", [x], x.type)
    return g.emit("RSQRT", [x], op.output)


@lowering(Elu)
def elu(op: Elu, g: Builder) -> Tensor:
    if op.alpha != 1 and op.input.kind.is_quantized:
        raise NotInTFLite("TFLite's ELU has no alpha, and a quantised result would be rounded before it")
    if op.alpha < 0:
        raise NotInTFLite("TFLite's ELU has no alpha, and one below 0 cannot be applied afterwards")
    unit = g.emit("ELU", [op.input], op.output)
    if op.alpha == 1:
        return unit
    return g.helper("LEAKY_RELU", [unit], op.output, OptionTable("LeakyReluOptions", {"Alpha": op.alpha}))


SINCE["GELU"] = {2: takes("int8", "uint8")}


@lowering(Gelu)
def gelu(op: Gelu, g: Builder) -> Tensor:
    if op.input.kind in (SYMM8, U16):
        raise NotInTFLite(f"TFLite has no {op.input.kind.label} form of GELU")
    return g.emit("GELU", [op.input], op.output, OptionTable("GeluOptions", {"Approximate": op.approximate}))


@lowering(Cast, keep=("output",))
def convert(op: Cast, g: Builder) -> Tensor:
    x = op.input
    check_blocks(op, x.type)
    check_blocks(op, op.output)
    if op.output.kind.is_quantized and x.kind not in (
        op.output.kind,
        BOOL8,
    ):  # we saturate, and TFLite wraps round
        ends = op.output.kind.bounds if x.kind.is_float else np.clip(op.output.kind.bounds, *x.kind.bounds)
        for operator, bound in zip(("MAXIMUM", "MINIMUM"), ends, strict=True):
            operands = broadcast_beyond(g, [x, constant(x.type, [bound])], x.shape, 5)
            x = g.helper(operator, operands, x.type)
    return g.emit("CAST", [x], op.output)
