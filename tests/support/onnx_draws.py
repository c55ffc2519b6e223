"""Random ONNX nodes, with the attributes, types and opsets that ONNX's own node tests leave out."""

import zlib

import numpy as np

from tests.support.onnx_nodes import Node

#: By operator, a function from a `Draw` and the operator to a node.
DRAWS = {}


def draws(*operators):
    return lambda function: DRAWS.update(dict.fromkeys(operators, function)) or function


def random_node(operator, seed):
    return DRAWS[operator](Draw(np.random.default_rng([zlib.crc32(operator.encode()), seed])), operator)


class Draw:
    def __init__(self, rng):
        self.rng = rng

    def pick(self, *options):
        return options[self.rng.integers(len(options))]

    def integer(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def several(self, count, low, high):
        return [self.integer(low, high) for _ in range(count)]

    def flag(self):
        return self.integer(0, 1)

    def shape(self, least=1, most=4):
        return self.several(self.integer(least, most), 1, 4)

    def axis(self, rank):
        return self.integer(-rank, rank - 1)

    def axes(self, rank):
        return self.rng.permutation(rank)[: self.integer(1, rank)] - rank * self.flag()

    def real(self, *shape):
        return self.rng.normal(size=shape).astype(np.float32)

    def whole(self, shape, low, high, dtype=np.int64):
        return np.asarray(self.rng.integers(low, high + 1, shape), dtype)

    def tensor(self, shape, dtype):
        if np.dtype(dtype).kind == "f":
            return self.real(*shape).astype(dtype)
        limits = np.iinfo(dtype)
        return self.whole(shape, max(limits.min, -40_000), min(limits.max, 40_000), dtype)

    def maybe(self, value):
        return self.pick(value, None)

    def window(self, rank, dilates=True):
        """A kernel and its attributes. ONNX Runtime has no dilation beside SAME padding."""
        kernel = self.several(rank, 1, 3)
        attributes = {"strides": self.several(rank, 1, 2), "kernel_shape": kernel}
        if self.integer(0, 3) == 0:
            attributes["strides"] = [min(pair) for pair in zip(kernel, attributes["strides"], strict=True)]
            return kernel, attributes | {"auto_pad": self.pick("SAME_UPPER", "SAME_LOWER", "VALID")}
        if dilates and self.flag():
            attributes["dilations"] = self.several(rank, 1, 2)
        return kernel, attributes | {"pads": [self.integer(0, size - 1) for size in kernel * 2]}


@draws("Conv", "ConvTranspose", "ConvInteger", "QLinearConv")
def convolution(d, operator):
    rank, groups, depth, filters = d.pick(1, 2, 2, 3), d.pick(1, 1, 2, 3), d.integer(1, 2), d.integer(1, 2)
    kernel, attributes = d.window(rank)
    attributes["group"], shape = groups, (d.integer(1, 2), groups * depth, *d.several(rank, 5, 7))
    if operator == "ConvTranspose":
        attributes["output_padding"] = [d.integer(0, stride - 1) for stride in attributes["strides"]]
        if "auto_pad" in attributes:
            del attributes["output_padding"]
        weights = d.real(groups * depth, filters, *kernel)
    else:
        attributes |= {"pads": d.several(2 * rank, 0, 3)} if "pads" in attributes else {}
        weights = d.real(groups * filters, depth, *kernel)
    if operator in ("Conv", "ConvTranspose"):
        inputs = [d.real(*shape), weights, d.maybe(d.real(groups * filters))]
        return Node(operator, inputs, attributes, d.pick(11, 22), constants=d.pick((), (1, 2)))
    x, x_zero, w, w_zero = (d.tensor(each, np.uint8) for each in (shape, (), weights.shape, ()))
    if operator == "ConvInteger":
        return Node(operator, [x, w, x_zero, w_zero], attributes)
    scales, bias = np.float32([0.021, 0.013, 0.17]), d.maybe(d.tensor([groups * filters], np.int32))
    inputs = [x, scales[0], x_zero, w, scales[1], w_zero, scales[2], np.uint8(120), bias]
    return Node(operator, inputs, attributes, constants=d.pick((), range(1, 9)))


@draws("MaxPool", "AveragePool", "LpPool")
def pool(d, operator):
    rank = d.pick(1, 2, 2, 3)
    _, attributes = d.window(rank)
    x, outputs = d.real(d.integer(1, 2), 2, *d.several(rank, 5, 8)), 1
    attributes |= {"ceil_mode": d.flag()} if "pads" in attributes else {}
    if operator == "MaxPool":
        outputs, attributes["storage_order"] = d.integer(1, 2), int(rank == 2 and d.flag())
        x = d.pick(x, d.tensor(x.shape, np.uint8) // 64)
    elif operator == "AveragePool":
        attributes["count_include_pad"] = (
            0 if "dilations" in attributes and attributes["ceil_mode"] else d.flag()
        )
    else:
        attributes["p"] = d.integer(1, 3)
    return Node(operator, [x], attributes, 22, outputs)


@draws("Resize")
def resize(d, operator):
    x, mode = d.real(1, 2, *d.several(2, 2, 7)), d.pick("nearest", "nearest", "linear", "cubic")
    scales = np.float32([1, 1, *(d.pick(0.5, 0.6, 1, 1.5, 2, 3) for _ in range(2))])
    if mode != "cubic" and d.integer(0, 4) == 0:
        operator, opset = d.pick(("Resize", 10), ("Upsample", 9))
        return Node(operator, [x, np.maximum(scales, 1) if opset == 9 else scales], {"mode": mode}, opset)
    transforms = "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"
    attributes = {"mode": mode, "coordinate_transformation_mode": d.pick(*transforms)}
    if mode == "nearest":
        attributes["nearest_mode"] = d.pick("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
    if mode == "cubic":
        attributes |= {"exclude_outside": d.flag(), "cubic_coeff_a": d.pick(-0.5, -0.75)}
    sizes = np.array([1, 2, *d.several(2, 8, 12)] if d.flag() else [1, 2, *(n - 1 for n in x.shape[2:])])
    # ONNX Runtime copies an image whose size stays, whatever its scales are.
    keeps_size = (np.floor(scales * x.shape) == x.shape).all()
    return Node(operator, [x, None, None, sizes] if keeps_size or d.flag() else [x, None, scales], attributes)


@draws("GridSample")
def grid_sample(d, operator):
    mode = d.pick("linear", "nearest", "cubic")
    rank, padding = 2 if mode == "cubic" else d.integer(2, 3), d.pick("zeros", "border", "reflection")
    x, grid = d.real(2, 2, *d.several(rank, 2, 4)), d.real(2, *d.several(rank, 1, 3), rank)
    return Node(operator, [x, grid], {"mode": mode, "padding_mode": padding, "align_corners": d.flag()})


@draws("Add", "Sub", "Mul", "Div", "Mod", "Max", "Less")
def binary(d, operator):
    dtype, shape = d.pick(np.float32, np.float16, np.int8, np.uint8, np.int32, np.int64), d.shape(0)
    a, b = d.tensor(shape, dtype), d.tensor([d.pick(1, n) for n in shape[d.integer(0, len(shape)) :]], dtype)
    attributes = {"fmod": int(a.dtype.kind == "f" or d.flag())} if operator == "Mod" else {}
    return Node(operator, [a, np.where(b == 0, dtype(3), b)], attributes, constants=d.pick((), (1,)))


@draws("Cast")
def cast(d, operator):
    source = d.pick(np.int8, np.uint8, np.int16, np.uint16, np.int32, np.int64)
    target = d.pick(1, 2, 3, 4, 5, 6, 7, 9)  # float32, the integers and bool
    return Node(operator, [d.tensor(d.shape(0), source)], {"to": target}, constants=d.pick((), (0,)))


@draws("Clip")
def clip(d, operator):
    x, (low, high) = d.real(*d.shape()) * 4, d.pick((0.0, 6.0), (-1.0, 1.0), (-0.5, 2.0), (2.0, 1.0))
    if low < high and d.flag():
        return Node(operator, [x], {"min": low, "max": high}, 9)
    bounds = [d.maybe(np.float32(bound)) for bound in (low, high)]
    return Node(operator, [x, *bounds], {}, constants=d.pick((), (1, 2)))


@draws("Softmax", "LogSoftmax", "Hardmax")
def softmax(d, operator):
    x = d.real(*d.shape()) * d.pick(1, 10)
    return Node(operator, [x], {"axis": d.axis(x.ndim)}, d.pick(11, 13))


@draws("ReduceSum", "ReduceMean", "ReduceMax", "ReduceProd", "ReduceL1", "ReduceL2", "ReduceLogSumExp")
def reduction(d, operator):
    x = d.real(*d.shape())
    if operator in ("ReduceSum", "ReduceMax", "ReduceL1") and d.flag():
        x = d.tensor(x.shape, d.pick(np.int32, np.int64))
    axes, attributes = d.maybe(d.axes(x.ndim)), {"keepdims": d.flag()}
    if d.flag():
        return Node(operator, [x], attributes | ({} if axes is None else {"axes": axes.tolist()}), 11)
    return Node(operator, [x, axes], attributes)


@draws("ArgMax", "ArgMin", "TopK")
def ranking(d, operator):
    x = d.whole(d.shape(), -2, 2, d.pick(np.float32, np.int32))  # so that many are equal
    axis = d.axis(x.ndim)
    if operator != "TopK":
        return Node(operator, [x], {"axis": axis, "keepdims": d.flag(), "select_last_index": d.flag()})
    return Node(operator, [x, [d.integer(1, x.shape[axis])]], {"axis": axis, "largest": d.flag()}, outputs=2)


@draws("Slice")
def slicing(d, operator):
    x = d.real(*d.shape())
    axes = d.axes(x.ndim)
    starts, ends = (
        d.whole(axes.shape, -6, 3),
        np.array([d.pick(d.integer(-5, 5), 1 << 40, -1 << 40) for _ in axes]),
    )
    if d.integer(0, 3) == 0:
        return Node(operator, [x], {"starts": starts, "ends": ends, "axes": axes % x.ndim}, 9)
    return Node(operator, [x, starts, ends, axes, [d.pick(1, 1, 2, -1, -3, 1 << 35) for _ in axes]], {})


@draws("Pad")
def pad(d, operator):
    x, mode = d.real(*d.several(d.integer(1, 4), 5, 6)), d.pick("constant", "reflect", "edge", "wrap")
    if mode != "wrap" and d.flag():
        return Node(operator, [x], {"mode": mode, "pads": d.several(2 * x.ndim, 0, 2), "value": 1.5}, 9)
    axes, x = d.axes(x.ndim), d.pick(x, d.tensor(x.shape, np.int8))
    pads = d.several(2 * len(axes), 0 if mode == "wrap" else -1, 2)
    return Node(operator, [x, pads, d.maybe(d.tensor((), x.dtype)), axes], {"mode": mode})


@draws("Split")
def split(d, operator):
    sizes = d.pick([2, 2], [1, 3, 2], [3, 3, 1])
    x, attributes = d.real(2, sum(sizes)), {"axis": d.pick(1, -1)}
    if d.flag():
        return Node(operator, [x], attributes | {"split": sizes}, 11, len(sizes))
    return Node(operator, [x], attributes | {"num_outputs": len(sizes)}, outputs=len(sizes))


@draws("DepthToSpace")
def depth_to_space(d, operator):
    block = d.integer(1, 3)
    x = d.real(2, block * block * d.integer(1, 3), 2, 3)
    return Node(operator, [x], {"blocksize": block, "mode": d.pick("DCR", "CRD")})


@draws("Gather", "GatherElements", "ScatterElements")
def lookup(d, operator):
    x = d.real(*d.shape())
    axis = d.axis(x.ndim)
    shape = d.shape(0, 2) if operator == "Gather" else [d.integer(1, extent) for extent in x.shape]
    inputs = [x, d.whole(shape, -x.shape[axis], x.shape[axis] - 1, d.pick(np.int32, np.int64))]
    if operator == "ScatterElements":
        return Node(
            operator, [*inputs, d.real(*shape)], {"axis": axis, "reduction": d.pick("add", "mul", "max")}
        )
    return Node(operator, inputs, {"axis": axis}, constants=d.pick((), (0,), (1,)))


@draws("MatMul", "MatMulInteger")
def mat_mul(d, operator):
    depth, batches = d.pick(3, 64), d.shape(0, 2)
    a = d.pick([depth], [*batches, 3, depth])
    b = d.pick([depth], [depth, 5], [*(d.pick(1, n) for n in batches), depth, 2])
    if operator == "MatMulInteger":  # with 7-bit weights, since some processors saturate pairs of products
        zeros = [d.tensor((), np.uint8), d.tensor(b[-1:] if len(b) == 2 else (), np.int8)]
        return Node(
            operator, [d.tensor(a, np.uint8), d.tensor(b, np.int8) // 2, *zeros], {}, constants=(1, 3)
        )
    dtype = d.pick(np.float32, np.float16, np.int32)
    a, b = (d.whole(each, -9, 9, dtype) if dtype is np.int32 else d.tensor(each, dtype) for each in (a, b))
    return Node(operator, [a, b], {}, constants=d.pick((), (1,)))


@draws("Gemm")
def gemm(d, operator):
    flip_a, flip_b = d.flag(), d.flag()
    a, b = d.real(*(2, 3)[:: -1 if flip_a else 1]), d.real(*(3, 4)[:: -1 if flip_b else 1])
    c = d.maybe(d.real(*d.pick((), (4,), (1, 4), (2, 1), (2, 4))))
    attributes = {
        "transA": flip_a,
        "transB": flip_b,
        "alpha": d.pick(1.0, 1.0, 0.5),
        "beta": d.pick(1.0, 1.0, 2.0),
    }
    return Node(operator, [a, b, c], attributes, constants=d.pick((), (1, 2)))


@draws("Einsum")
def einsum(d, operator):
    equation = d.pick(
        *("bhqd,bhkd->bhqk", "bqc,bchw->bqhw", "...ij,...jk->...ik", "ij,jk", "ba", "i,j->ij", "i,i"),
        *("bij->b", "ij,jk,kl->li", "bij,bij->bj", "...d,hd->...h"),
    )
    extents, batches = {letter: d.integer(1, 3) for letter in equation}, d.shape(1, 2)
    terms = equation.partition("->")[0].split(",")
    shapes = [batches * ("..." in term) + [extents[letter] for letter in term.strip(".")] for term in terms]
    return Node(operator, [d.real(*shape) for shape in shapes], {"equation": equation})


@draws("BatchNormalization", "InstanceNormalization", "GroupNormalization", "LayerNormalization")
def normalization(d, operator):
    x, attributes = d.real(2, 4, *d.several(d.integer(1, 3), 4, 5)), {"epsilon": d.pick(1e-5, 0.25)}
    if operator == "LayerNormalization":
        axis = d.axis(x.ndim)
        inputs = [x, d.real(*x.shape[axis:]), d.maybe(d.real(*x.shape[axis:]))]
        return Node(operator, inputs, attributes | {"axis": axis}, outputs=d.pick(1, 3))
    if operator == "GroupNormalization":
        return Node(operator, [x, d.real(4), d.real(4)], attributes | {"num_groups": d.pick(1, 2, 4)})
    statistics = [d.real(4), d.real(4) ** 2] if operator == "BatchNormalization" else []
    return Node(operator, [x, d.real(4), d.real(4), *statistics], attributes, d.pick(9, 15))


@draws("QuantizeLinear", "DequantizeLinear")
def linear_quantization(d, operator):
    dtype, shape, axis = d.pick(np.int8, np.uint8, np.int16, np.uint16), (3, 5), d.axis(2)
    blocks = [-(-n // 2) if at == axis % 2 else n for at, n in enumerate(shape)]
    each, block = d.pick(((), 0), ((shape[axis],), 0), (blocks, 2))
    scale = d.whole(each, 1, 4, np.float32) / np.float32(4)  # so that many values are ties
    x = d.whole(shape, -600, 600, np.float32) / 8 if operator == "QuantizeLinear" else d.tensor(shape, dtype)
    inputs = [x, scale, d.tensor(each, dtype)]
    return Node(operator, inputs, {"axis": axis, "block_size": block}, constants=d.pick((), (1, 2)))


@draws("DynamicQuantizeLinear")
def dynamic_quantization(d, operator):
    return Node(operator, [d.real(*d.shape()) + d.pick(0, 5, -5)], {}, outputs=3)


@draws("com.microsoft.MatMulNBits")
def mat_mul_n_bits(d, operator):
    bits, depth = d.pick(4, 8), d.pick(32, 40)
    count = -(-depth // 16)
    scales = d.real(3, count) * d.whole((3, count), 0, 2, np.float32) / 64
    zero_points = d.maybe(d.tensor((3, -(-count * bits // 8)), np.uint8))
    inputs = [d.real(2, 2, depth), d.tensor((3, count, 2 * bits), np.uint8), scales, zero_points]
    return Node(operator, inputs, {"K": depth, "N": 3, "bits": bits, "block_size": 16})


@draws(*(f"com.microsoft.{name}" for name in ("Gelu", "QuickGelu", "BiasGelu", "FastGelu")))
def fused_gelu(d, operator):
    return Node(operator, [d.real(2, 3), *[d.real(3)] * operator.endswith(("BiasGelu", "FastGelu"))], {})


@draws("com.microsoft.SkipLayerNormalization", "com.microsoft.SkipSimplifiedLayerNormalization")
def skip_normalization(d, operator):
    optional = [d.maybe(d.real(8)) for _ in range(1 if "Simplified" in operator else 2)]
    return Node(operator, [d.real(2, 3, 8), d.real(2, 3, 8), d.real(8), *optional], {"epsilon": 0.01})


@draws("RNN", "GRU", "LSTM")
def recurrent(d, operator):
    gates, direction = (
        {"RNN": 1, "GRU": 3, "LSTM": 4}[operator],
        d.pick("forward", "reverse", "bidirectional"),
    )
    ways, width = 2 if direction == "bidirectional" else 1, 3 * gates
    optional = [d.real(ways, 2 * width), d.whole([2], 1, 4, np.int32), d.real(ways, 2, 3)]
    attributes = {"hidden_size": 3, "direction": direction} | ({"clip": 0.75} if d.flag() else {})
    if operator == "LSTM":
        optional += [d.real(ways, 2, 3), d.real(ways, 9)]
        attributes["input_forget"] = d.flag()
    elif operator == "GRU":
        attributes["linear_before_reset"] = d.flag()
    else:
        attributes["activations"] = [d.pick("Tanh", "Relu", "Sigmoid") for _ in range(ways)]
    inputs = [d.real(4, 2, 5), d.real(ways, width, 5), d.real(ways, width, 3), *map(d.maybe, optional)]
    return Node(operator, inputs, attributes, 14, 3 if operator == "LSTM" else 2, d.pick((), (1, 2, 3)))


@draws("Attention")
def attention(d, operator):
    heads, past = d.pick(1, 2), d.pick(0, 2)
    mask = d.pick(None, d.real(3, 3 + past), d.real(2, 1, 3, 3 + past) > -1)
    if mask is not None and mask.dtype == bool:
        mask[..., 0] = True
    cache = [d.real(2, heads, past, 4) for _ in range(2)] if past else []
    inputs = [d.real(2, 2, 3, 4), d.real(2, heads, 3, 4), d.real(2, heads, 3, 4), mask, *cache]
    return Node(operator, inputs, {"is_causal": d.flag(), "scale": d.pick(0.5, 0.1)}, 23, 3 if past else 1)
