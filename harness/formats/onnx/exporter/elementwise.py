"""Functions of each element of one tensor, activations among them."""

from harness.formats.onnx.builder import Builder, constant, real_type
from harness.formats.onnx.exporter import lowering
from harness.formats.onnx.helpers import activate, clamp
from harness.ir import Tensor
from harness.ir.attributes import Activation
from harness.ir.ops.activation import Elu, Gelu, HardSwish, Logistic, Rectifier, Relu, Relu1, Relu6, Tanh
from harness.ir.ops.elementwise import Abs, Exp, Floor, Log, Neg, Rsqrt, Sin, Sqrt, Unary

_OPERATORS: dict[type[Unary], str] = {
    Abs: "Abs",
    Neg: "Neg",
    Floor: "Floor",
    Exp: "Exp",
    Log: "Log",
    Sin: "Sin",
    Sqrt: "Sqrt",
    Logistic: "Sigmoid",
    Tanh: "Tanh",
    HardSwish: "HardSwish",
}


@lowering(*_OPERATORS, any_extent=True)
def function(op: Unary, g: Builder) -> Tensor:
    return g.emit(_OPERATORS[type(op)], [op.input], op.output)


@lowering(Relu, Relu1, Relu6, any_extent=True)
def rectifier(op: Rectifier, g: Builder) -> Tensor:
    return clamp(g, op.input, op.clamp, op.output)


@lowering(Gelu, any_extent=True)
def gelu(op: Gelu, g: Builder) -> Tensor:
    return g.emit("Gelu", [op.input], op.output, approximate="tanh" if op.approximate else "none")


@lowering(Rsqrt, any_extent=True)
def rsqrt(op: Rsqrt, g: Builder) -> Tensor:
    """A quantised root stays a float, since rounding it would cost the result many steps."""
    x = op.input
    if x.kind.is_quantized:  # below 0 the result is the greatest, and ONNX does not say how NaN quantises
        x = activate(g, x, Activation.RELU)
    return g.helper("Reciprocal", [g.helper("Sqrt", [x], real_type(x.type))], op.output)


@lowering(Elu, any_extent=True)
def elu(op: Elu, g: Builder) -> Tensor:
    x, out = op.input, op.output
    if op.alpha >= 0:
        return g.emit("Elu", [x], out, alpha=op.alpha)
    # NNAPI's formula is max(0, x) + min(0, alpha * (exp(x) - 1)), which then bends the positive side.
    real = real_type(out)
    positive = g.helper("Relu", [x], real)
    grown = g.helper("Sub", [g.helper("Exp", [positive], real), constant(real.kind, 1)], real)
    return g.helper("Add", [positive, g.helper("Mul", [grown, constant(real.kind, op.alpha)], real)], out)
