"""The blocks that networks are made of, in the operations that converters leave. Optimisers look for them."""

import math
from collections.abc import Callable

import numpy as np
from msgspec.structs import replace

from harness.generator.data import FEW_LANES
from harness.generator.draw import holding
from harness.generator.layers import Layers
from harness.generator.typed import TypedDraw
from harness.generator.wiring import image, joined
from harness.ir import Case, Lifetime, Operand, TensorType
from harness.ir.attributes import Activation, Scheme
from harness.ir.signature import F32

#: Adds a block's operations. It returns the results that are outputs although the block reads them too.
Block = Callable[[Layers], list[Operand] | None]

BLOCKS: dict[str, Block] = {}


def block(function: Block) -> Block:
    BLOCKS[function.__name__] = function
    return function


def block_case(d: TypedDraw, name: str) -> Case:
    layers = Layers(d)
    shown = BLOCKS[name](layers) or []
    return replace(layers.case(*shown), name=name)


# Convolutional networks


@block
def residual(s: Layers) -> None:
    x, stride = image(s.d), s.d.choose("stride", 1, 2)
    y = s.conv(s.conv(x, 3, stride=stride, activation=Activation.RELU), 3)
    s.add(y, x if stride == 1 else s.conv(x, 1, stride=stride), s.d.activation())


@block
def inverted_residual(s: Layers) -> None:
    x, stride = image(s.d), s.d.choose("stride", 1, 2)
    wide = s.activated(s.conv(x, 1, 3 * x.type.shape[3]))
    y = s.conv(s.depthwise(wide, s.d.choose("kernel", 3, 5), stride, Activation.RELU6), 1, x.type.shape[3])
    if stride == 1:
        s.add(y, x)


@block
def squeeze_and_excite(s: Layers) -> None:
    x = s.depthwise(image(s.d), 3)
    channels = x.type.shape[3]
    y = s.conv(s.conv(s.pooled(x), 1, max(channels // 4, 2), activation=Activation.RELU), 1, channels)
    if s.d.choose("gate", "LOGISTIC", "hard") == "LOGISTIC":
        s.mul(x, s.op("LOGISTIC", y))
    else:
        s.mul(x, s.mul(s.add(y, s.constant(3), Activation.RELU6), s.constant(1 / 6)))


@block
def upsample_and_concatenate(s: Layers) -> None:
    x = image(s.d)
    _, height, width, channels = x.type.shape
    low = s.op("MAX_POOL_2D", s.conv(x, 3), Scheme.SAME, 2, 2, 2, 2, 0)
    match s.d.choose("upsampling", "RESIZE_NEAREST_NEIGHBOR", "RESIZE_BILINEAR", "TRANSPOSE_CONV_2D"):
        case "TRANSPOSE_CONV_2D":
            tensors = s.weighted(low, (channels, 2, 2, channels), 0)
            up = s.op("TRANSPOSE_CONV_2D", *tensors, s.d.parameter(x.type.shape), Scheme.SAME, 2, 2, 0, False)
        case resize:
            up = s.op(resize, low, width, height, False, False, s.d.flag("half pixel"))
    s.conv(s.op("CONCATENATION", up, x, 3), 3, channels)


@block
def branches(s: Layers) -> None:
    """Inception's, and the pyramid of pools in a detector."""
    x, filters = image(s.d), s.d.number("filters", *FEW_LANES)
    pool = s.op(s.d.choose("pool", "MAX_POOL_2D", "AVERAGE_POOL_2D"), x, Scheme.SAME, 1, 1, 3, 3, 0)
    parts = s.conv(x, 1, filters, activation=s.d.activation()), s.conv(x, 3, filters), pool
    s.activated(s.op("CONCATENATION", *parts, 3))


@block
def split_and_shuffle(s: Layers) -> None:
    x = s.conv(image(s.d), 1, 2 * s.d.number("filters", *FEW_LANES))
    kept, changed = s.results("SPLIT", [x, 3, 2], 2)
    y = s.op("CONCATENATION", kept, s.depthwise(changed, 3), 3)
    batches, height, width, channels = y.type.shape
    if s.d.flag("as a transposition"):
        rows = s.reshape(y, batches, height * width, 2, channels // 2)
        s.reshape(s.transpose(rows, 0, 1, 3, 2), *y.type.shape)
    else:
        s.op("CHANNEL_SHUFFLE", y, 2, 3)


@block
def folded_normalization(s: Layers) -> list[Operand]:
    """A batch normalisation, which an optimiser folds into the weights beside it."""
    x = image(s.d)
    is_before = s.d.flag("before the layer")
    y = x if is_before else s.either_convolution(x, activation=s.d.activation())
    normal = s.add(s.mul(y, s.learnt(y, s.d.choose("scale", 1.0, -1.0))), s.learnt(y))
    s.activated(s.either_convolution(normal) if is_before else normal)
    return [y] if not is_before and s.d.flag("also an output") else []


@block
def padded_window(s: Layers) -> None:
    """An optimiser folds the padding into the window, which is right only for a convolution and zeros."""
    x, sides = image(s.d), s.d.choose("sides", (1, 1), (0, 1), (3, 3))
    paddings, stride = s.d.parameter([(0, 0), sides, sides, (0, 0)]), s.d.choose("stride", 1, 2)
    pad = s.d.choose("padding", "PAD", "PAD_V2", "MIRROR_PAD")
    extra = {"PAD": [], "PAD_V2": [s.d.like(x, [1]).array().item()], "MIRROR_PAD": [0]}[pad]
    y = s.op(pad, x, paddings, *extra)
    window = s.d.choose("window", "CONV_2D", "DEPTHWISE_CONV_2D", "MAX_POOL_2D", "AVERAGE_POOL_2D")
    geometry, channels = (Scheme.VALID, stride, stride), x.type.shape[3]
    if window == "CONV_2D":
        s.op(window, *s.weighted(y, (channels, 3, 3, channels), 0), *geometry, 0)
    elif window == "DEPTHWISE_CONV_2D":
        s.op(window, *s.weighted(y, (1, 3, 3, channels), 3), *geometry, 1, 0)
    else:
        s.op(window, y, *geometry, 3, 3, 0)


@block
def atrous(s: Layers) -> None:
    """TensorFlow's older form of a dilated convolution."""
    x, rate = image(s.d), s.d.choose("rate", 2, 3)
    paddings = s.d.parameter([(0, -extent % rate) for extent in x.type.shape[1:3]])
    spread = s.op("SPACE_TO_BATCH_ND", x, s.d.parameter([rate, rate]), paddings)
    s.op("BATCH_TO_SPACE_ND", s.either_convolution(spread), s.d.parameter([rate, rate]))


@block
def pixel_shuffle(s: Layers) -> None:
    side = s.d.choose("block", 2, 3)
    y = s.conv(image(s.d), 3, side**2 * s.d.choose("channels out", 3, 1, 8), activation=s.d.activation())
    s.op("DEPTH_TO_SPACE", y, side)


@block
def classifier(s: Layers) -> list[Operand]:
    x = s.pooled(s.conv(image(s.d), 3, stride=2, activation=Activation.RELU))
    logits = s.dense(s.reshape(x, x.type.shape[0], -1), s.d.number("classes", (10,), (2,), (1001,)))
    s.op("SOFTMAX", logits, 1.0)
    return [logits] * s.d.flag("also an output")


@block
def detection_head(s: Layers) -> None:
    fine, size = image(s.d), s.d.number("values for an anchor", (4,), (1,), (6, 21))
    maps = (s.conv(x, 1, 3 * size) for x in (fine, s.conv(fine, 3, stride=2, activation=Activation.RELU6)))
    rows = s.op("CONCATENATION", *(s.reshape(y, y.type.shape[0], -1, size) for y in maps), 1)
    s.op("LOGISTIC", rows)


@block
def channels_first(s: Layers) -> None:
    """What a converter leaves of a network in NCHW. An optimiser makes the transpositions cancel."""
    y = s.transpose(s.conv(image(s.d), 1), 0, 3, 1, 2)
    between = ("ADD", "MUL", "PRELU", "SOFTMAX", "CONCATENATION", "PAD", "STRIDED_SLICE", "MEAN")
    z = joined(s, s.d.choose("between", *between), y)
    if len(z.type.shape) == 4:
        s.conv(s.transpose(z, 0, 2, 3, 1), 1, 4)


# Transformers


@block
def attention(s: Layers) -> None:
    x, heads = s.tokens(), s.d.choose("heads", 2, 1)
    batches, tokens, width = x.type.shape
    q, k, v = (s.reshape(s.dense(x, width), batches, tokens, heads, -1) for _ in range(3))
    is_flagged = s.d.flag("transposed by a flag")
    keys = s.transpose(k, 0, 2, *((1, 3) if is_flagged else (3, 1)))
    scores = s.op("BATCH_MATMUL", s.transpose(q, 0, 2, 1, 3), keys, False, is_flagged)
    scores = s.mul(scores, s.constant(1 / math.sqrt(width // heads) / s.d.reach(x)))
    if s.d.flag("masked"):
        low = -1e4 if x.type.kind.is_float else -12
        scores = s.add(
            scores, s.d.operand(np.triu(np.full((tokens, tokens), low), 1), s.d.either_lifetime("mask"))
        )
    mixed = s.op("BATCH_MATMUL", s.op("SOFTMAX", scores, 1.0), s.transpose(v, 0, 2, 1, 3), False, False)
    s.reshape(s.transpose(mixed, 0, 2, 1, 3), batches, tokens, width)


def _squared(s: Layers, x: Operand) -> Operand:
    return s.op("POW", x, s.constant(2)) if s.d.flag("squared by POW") else s.op("MUL", x, x, 0)


@block
def spelt_normalization(s: Layers) -> list[Operand]:
    """Layer and RMS normalisation, as converters spell them out."""
    x, axis = s.tokens(), s.d.choose("axis", 2, -1, 1)
    is_centred = s.d.flag("centred")
    y = s.op("SUB", x, s.mean(x, axis), 0) if is_centred else x
    variance = s.add(s.mean(_squared(s, y), axis), s.constant(s.d.choose("epsilon", 1e-3, 0.25)))
    if s.d.flag("divided by the root"):
        normal = s.op("DIV", y, s.op("SQRT", variance), 0)
    else:
        normal = s.mul(y, s.op("RSQRT", variance))
    scale = s.add(s.learnt(x), s.constant(1)) if s.d.flag("scale has an offset") else s.learnt(x, 1)
    scaled = s.mul(normal, scale)
    if s.d.flag("bias"):
        s.add(scaled, s.learnt(x))
    return [variance] * s.d.rarely("also an output")


@block
def spelt_softmax(s: Layers) -> None:
    x, axes = s.tokens(), s.d.parameter([s.d.choose("axis", 2, -1, 1)])
    powers = s.op("EXP", s.op("SUB", x, s.op("REDUCE_MAX", x, axes, True), 0))
    s.op("DIV", powers, s.op("REDUCE_SUM", powers, axes, True), 0)


@block
def feed_forward(s: Layers) -> None:
    x = s.tokens()
    width = x.type.shape[-1]
    y = s.dense(x, 2 * width)
    match s.d.choose("function", "GELU", "by ERF", "by TANH", "gated"):
        case "GELU":
            y = s.op("GELU", y, s.d.flag("approximate"))
        case "gated":
            y = s.mul(s.mul(y, s.op("LOGISTIC", y)), s.dense(x, 2 * width))
        case "by ERF":
            y = _gelu(s, y, s.op("ERF", s.mul(y, s.constant(math.sqrt(0.5)))))
        case _:
            inner = s.add(y, s.mul(s.mul(_squared(s, y), y), s.constant(0.044715)))
            y = _gelu(s, y, s.op("TANH", s.mul(inner, s.constant(math.sqrt(2 / math.pi)))))
    s.add(s.dense(y, width), x)


def _gelu(s: Layers, x: Operand, odd: Operand) -> Operand:
    return s.mul(s.mul(x, s.constant(0.5)), s.add(odd, s.constant(1)))


@block
def normalised_residual(s: Layers) -> list[Operand]:
    x = s.tokens()
    y = s.add(s.dense(x, x.type.shape[-1]), x)
    name = s.d.choose("normalisation", "LAYER_NORMALIZATION", "RMS_NORMALIZATION")
    s.op(name, y, s.learnt(y, 1), *[s.learnt(y)] * name.startswith("LAYER"), -1, 1e-3)
    return [y] * s.d.flag("also an output")


# What optimisers rewrite


@block
def diamond(s: Layers) -> None:
    """Two branches from one tensor, which meet again."""
    x = image(s.d)
    if (axis := s.d.choose("split along", None, 3, 2)) is None:
        left = right = x
    else:
        left, right = s.results("SPLIT", [x, axis, 2], 2)

    def branch(side: str, y: Operand) -> Operand:
        name = s.d.choose(side, "LOGISTIC", "CONV_2D", "DEPTHWISE_CONV_2D", "MAX_POOL_2D", "RELU", "nothing")
        if name == "MAX_POOL_2D":
            return s.op(name, y, Scheme.SAME, 1, 1, 3, 3, 0)
        if "CONV" in name:
            return s.conv(y, 1) if name == "CONV_2D" else s.depthwise(y, 3)
        return y if name == "nothing" else s.op(name, y)

    ends = branch("left", left), branch("right", right)
    name, scalar = s.d.choose("join", ("MUL", 0), ("ADD", 0), *(("CONCATENATION", n) for n in (3, 2, 1, 0)))
    s.op(name, *ends, scalar)


@block
def boundary(s: Layers) -> None:
    """A quantised layer between floats, as in most models that are shipped."""
    x = image(s.d)
    with s.d.ordinary({"result's type": x.type.kind}):
        y = s.apply("QUANTIZE", holding(TensorType(F32), s.d.reals(x)))
    layers = ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "MAX_POOL_2D", "ADD", "CONCATENATION", "PAD")
    z = joined(s, s.d.choose("layer", *layers, "TRANSPOSE", "SOFTMAX"), y)
    with s.d.ordinary({"result's type": F32}):
        s.apply("DEQUANTIZE", z)


@block
def shared_constant(s: Layers) -> None:
    """Each reader may want it in another layout."""
    x = image(s.d)
    channels = x.type.shape[3]
    match s.d.choose("shared", "a filter", "a filter of two kinds", "a vector", "a matrix"):
        case "a vector":
            vector = s.learnt(x, 1)
            s.add(s.conv(s.mul(x, vector), 1), vector)
        case "a matrix":
            matrix = s.d.operand(s.d.uniform((1, 1, channels, channels), 0.4), Lifetime.CONSTANT)
            s.op("BATCH_MATMUL", s.op("BATCH_MATMUL", x, matrix, False, False), matrix, False, True)
        case shared:
            tensors = s.weighted(x, (channels, 3, 3, channels), 0)
            s.op("CONV_2D", *tensors, Scheme.SAME, 1, 1, s.d.activation())
            if shared == "a filter":
                s.op("CONV_2D", *tensors, Scheme.VALID, 2, 2, 0)
            else:
                s.op("TRANSPOSE_CONV_2D", *tensors, 0, 0, 0, 0, 2, 2, 0, False)


@block
def folded_constants(s: Layers) -> None:
    """An operation on constants alone, which is computed while compiling, by other kernels."""
    x = image(s.d)
    name = s.d.choose("operation", "ADD", "SUB", "MUL", "DIV", "MAXIMUM", "MINIMUM")
    fused = [0] * (name not in ("MAXIMUM", "MINIMUM"))
    s.add(x, s.op(name, s.learnt(x), s.learnt(x, 1 if name == "DIV" else 0), *fused))


@block
def broadcast_reduction(s: Layers) -> None:
    x = joined(s, s.d.choose("before", "MUL", "ADD", "RELU"), image(s.d))
    name = s.d.choose("reduction", "MEAN", "REDUCE_SUM", "REDUCE_MAX")
    axes = s.d.parameter(s.d.choose("axes", (1, 2), (3,), (1,), (1, 2, 3)))
    statistic = s.op(name, x, axes, 1 if name == "MEAN" else True)
    s.op("TANH", s.op(s.d.choose("after", "SUB", "MUL", "ADD"), x, statistic, 0))


@block
def spare_lanes(s: Layers) -> None:
    """A function that is not 0 at 0 fills a vector's unused lanes, which a sum over channels then reads."""
    x = image(s.d)
    positive = s.d.operand(1.5 + s.d.uniform(x.type.shape))
    name = s.d.choose("function", "DIV", "LOG", "RSQRT", "EXP", "LOGISTIC", "POW")
    y = s.op(name, *{"DIV": (x, positive, 0), "POW": (positive, x)}.get(name, (positive,)))
    joined(s, s.d.choose("reader", "CONV_2D", "FULLY_CONNECTED", "SOFTMAX", "MEAN", "CONCATENATION"), y)


@block
def repeated(s: Layers) -> None:
    """Two of a kind, which an optimiser merges into one."""
    names = ("ADD", "MUL", "TRANSPOSE", "PAD", "SLICE", "STRIDED_SLICE", "TILE", "MAXIMUM", "REVERSE")
    name = s.d.choose("operation", *names)
    joined(s, name, joined(s, name, joined(s, name, image(s.d))))
