"""Reports that were collected after the generated suite was written, without a look at it.

They were every result of some searches that named an operation and a condition which the IR can express.
"""

import numpy as np

from harness.ir.attributes import Activation, Layout, Scheme

from .nodes import ARITHMETIC, CONVOLUTIONS, REDUCTIONS, Node, Trigger


def _overhangs(n: Node) -> bool:
    """Whether it is padded as rounding the output's size up would pad it."""
    w = n.op.window
    return any(before == 0 < after < w.stride[i] for i, (before, after) in enumerate(w.padding))


def _is_even_and_same(n: Node) -> bool:
    w = n.op.window
    is_rectified = n.op.activation is Activation.RELU or bool(n.feeds("RELU"))
    return w.scheme is Scheme.SAME and w.stride == (1, 1) and any(s % 2 == 0 for s in w.span) and is_rectified


def _strides_a_whole_axis(n: Node) -> bool:
    ranges = [(range(size)[cut], size) for cut, size in zip(n.op.slices, n.x.shape, strict=False)]
    whole = [r for r, size in ranges if (r.start, r.stop) == (0, size)]
    return len(whole) == len(ranges) - 1 and any(r.step > 1 and r.stop > 1 for r in whole)


def _is_small_and_packed(n: Node) -> bool:
    is_packed = n.image.channels % 4 == n.result.channels % 4 == 0 and n.image.channels >= 64
    return is_packed and n.op.window.size == (1, 1) and max(n.image[1:3]) < 16


def _is_gate(n: Node) -> bool:
    return any(set(gate.consumers) & set(n.feeds("MUL")) for gate in n.feeds("LOGISTIC"))


def _is_spatial(n: Node) -> bool:
    return n.y.rank == 4 and n.op.axis in (1, 2)


def _is_fused_and_lower(n: Node) -> bool:
    fused = n.feeds(ARITHMETIC)
    return n.y.rank < n.x.rank and any(min(c.op.a.type.size, c.op.b.type.size) > 1 for c in fused)


def _leaves_only_channels(n: Node) -> bool:
    return n.x.rank == 4 and not n.op.keep_dims and n.axes in ({0, 1, 2}, {0, 2, 3})


def _passes_float16(n: Node) -> bool:
    y = n.y.values
    return n.label == "float32" and bool((np.isfinite(y) & (np.abs(y) > 65504)).any())


def _has_masked_row(n: Node) -> bool:
    greatest = n.x.values.astype(np.float64).max(n.op.axis)
    return bool((np.isfinite(greatest) & (greatest < -1e38)).any())


def _has_long_columns(n: Node) -> bool:
    return n.x.rank - 1 not in n.axes and n.x.type.size >= 1024 * n.y.type.size


def _feeds_dense(n: Node) -> bool:
    return any(each.feeds("FULLY_CONNECTED BATCH_MATMUL") for each in (n, *n.feeds("RESHAPE")))


# fmt: off
HELD_OUT = (
    Trigger("ARM-software/CMSIS-NN#230", "the stride does not divide int8 TRANSPOSE_CONV_2D's top pad",
            "TRANSPOSE_CONV_2D", lambda n: n.label == "int8" and n.image.channels <= 16
            and n.op.window.padding[0][0] % n.op.window.stride[0]),
    Trigger("pytorch/executorch#19153", "a float 1x1 CONV_2D widens one channel, with channels last",
            "CONV_2D", lambda n: n.is_float and n.op.layout is Layout.NHWC and n.op.window.size == (1, 1)
            and n.image.channels == 1 < n.result.channels),
    Trigger("pytorch/executorch#3567", "a float MAX_POOL_2D's last window overhangs, as in ceil mode",
            "MAX_POOL_2D", lambda n: n.is_float and _overhangs(n)),
    Trigger("pytorch/executorch#19152", "two operations read what TRANSPOSE gave",
            "TRANSPOSE", lambda n: len(n.consumers) > 1),
    Trigger("pytorch/executorch#20517", "an 8-bit CONV_2D has an even filter, SAME, stride 1 and RELU",
            "CONV_2D", lambda n: n.is_8_bit and _is_even_and_same(n)),
    Trigger("apple/coremltools#1901", "a float AVERAGE_POOL_2D has a window of 7, stride 4 and padding",
            "AVERAGE_POOL_2D", lambda n: n.is_float and n.op.window.size == (7, 7)
            and n.op.window.stride == (4, 4) and any(map(any, n.op.window.padding))),
    Trigger("apple/coremltools#1659", "STRIDED_SLICE cuts one axis, and steps through the whole of another",
            "STRIDED_SLICE", _strides_a_whole_axis),
    Trigger("apple/coremltools#2772", "a float AVERAGE_POOL_2D's last window overhangs, as in ceil mode",
            "AVERAGE_POOL_2D", lambda n: n.is_float and _overhangs(n)),
    Trigger("microsoft/onnxruntime#27749", "a float TRANSPOSE_CONV_2D reads an odd 5 or more channels",
            "TRANSPOSE_CONV_2D", lambda n: n.is_float and n.image.channels > 4 and n.image.channels % 2),
    Trigger("google/XNNPACK#1922", "an int8 CONV_2D has a scale for each channel",
            "CONV_2D", lambda n: n.label == "int8" and len(set(n.op.filter.type.channel_scales or ())) > 1),
    Trigger("Tencent/ncnn#1384", "a float 1x1 CONV_2D of 64 channels up, in fours, with sides under 16",
            "CONV_2D", lambda n: n.is_float and _is_small_and_packed(n)),
    Trigger("Tencent/ncnn#1494", "a float CONV_2D dilates rows and columns unequally",
            "CONV_2D", lambda n: n.is_float and len(set(n.op.window.dilation)) > 1),
    Trigger("Tencent/ncnn#1828", "a float16 SLICE keeps everything, with channels in fours",
            "SLICE", lambda n: n.label == "float16" and n.x.shape == n.y.shape and n.x.shape[-1] % 4 == 0),
    Trigger("microsoft/onnxruntime#24311", "one part of a SPLIT gates another through LOGISTIC and MUL",
            "SPLIT", _is_gate),
    Trigger("ARM-software/ComputeLibrary#904", "a float DEPTHWISE_CONV_2D filters one channel along a line",
            "DEPTHWISE_CONV_2D", lambda n: n.is_float and n.result.channels == 1
            and min(n.op.window.size) == 1 < max(n.op.window.size)),
    Trigger("ARM-software/ComputeLibrary#924", "an int8 NCHW MAX_POOL_2D halves a width under 7",
            "MAX_POOL_2D", lambda n: n.label == "int8" and n.op.layout is Layout.NCHW
            and n.op.window.size == n.op.window.stride == (2, 2) and n.image.width < 7),
    Trigger("ARM-software/ComputeLibrary#771", "a padded float MAX_POOL_2D of stride 2 follows CONV_2D",
            "MAX_POOL_2D", lambda n: n.is_float and n.op.window.stride == (2, 2)
            and any(map(any, n.op.window.padding)) and n.follows("CONV_2D")),
    Trigger("ARM-software/ComputeLibrary#467", "a float AVERAGE_POOL_2D makes one pixel of 3x3",
            "AVERAGE_POOL_2D", lambda n: n.is_float and n.op.window.size == n.image[1:3] == (3, 3)
            and n.result[1:3] == (1, 1)),
    Trigger("ARM-software/ComputeLibrary#553", "a float 3x3 DEPTHWISE_CONV_2D doubles several channels",
            "DEPTHWISE_CONV_2D", lambda n: n.is_float and n.op.window.size == (3, 3) and n.op.multiplier == 2
            and n.image.channels > 1),
    Trigger("tensorflow/tensorflow#57555", "an 8-bit CONCATENATION reads what QUANTIZE gave",
            "CONCATENATION", lambda n: n.is_8_bit and n.follows("QUANTIZE")),
    Trigger("openvinotoolkit/openvino#34897", "GATHER drops an axis, and feeds arithmetic with an array",
            "GATHER", _is_fused_and_lower),
    Trigger("openvinotoolkit/openvino#31722", "CONCATENATION joins computed images along rows or columns",
            "CONCATENATION", lambda n: _is_spatial(n) and len(n.producers) > 1),
    Trigger("openvinotoolkit/openvino#31841", "one REDUCE_SUM feeds another, and both drop their axes",
            "REDUCE_SUM", lambda n: not n.op.keep_dims
            and any(not other.op.keep_dims for other in n.feeds("REDUCE_SUM"))),
    Trigger("openvinotoolkit/openvino#14449", "a reduction drops an image's batch, rows and columns",
            REDUCTIONS, _leaves_only_channels),
    Trigger("google-ai-edge/LiteRT#8599", "a float ADD of two variables is both an output and read",
            "ADD", lambda n: n.is_float and n.is_output and n.consumers
            and not any(n.lifetime(i).is_constant for i in (0, 1))),
    Trigger("google-ai-edge/LiteRT#9249", "a float32 REDUCE_SUM's total is beyond float16",
            "REDUCE_SUM", _passes_float16),
    Trigger("google-ai-edge/LiteRT#9272", "a float PAD at rank 3 pads an axis other than the last",
            "PAD", lambda n: n.is_float and n.x.rank == 3 and n.x.shape[:2] != n.y.shape[:2]),
    Trigger("microsoft/onnxruntime#22222", "HARD_SIGMOID in float16",
            "HARD_SIGMOID", lambda n: n.label == "float16"),
    Trigger("microsoft/onnxruntime#18684", "an 8-bit REDUCE_SUM at rank 5",
            "REDUCE_SUM", lambda n: n.is_8_bit and n.x.rank == 5),
    Trigger("tenstorrent/tt-metal#14286", "a float REDUCE_SUM keeps two last axes that 32 does not divide",
            "REDUCE_SUM", lambda n: n.is_float and n.x.rank > 2 and max(n.axes, default=9) < n.x.rank - 2
            and all(extent % 32 for extent in n.x.shape[-2:])),
    Trigger("tenstorrent/tt-metal#19781", "a whole row of a float SOFTMAX is masked by the least float",
            "SOFTMAX", lambda n: n.is_float and _has_masked_row(n)),
    Trigger("ml-explore/mlx#4528", "a reduction down columns of 1024 or more follows REVERSE",
            REDUCTIONS, lambda n: n.follows("REVERSE") and _has_long_columns(n)),
    Trigger("NNgen/nngen#12", "a convolution of several images is flattened into a dense layer",
            CONVOLUTIONS, lambda n: n.image.batch > 1 and _feeds_dense(n)),
)
# fmt: on
