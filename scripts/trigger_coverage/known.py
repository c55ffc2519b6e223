"""The reports that were known when the generated suite was designed."""

import numpy as np

from harness.ir import Lifetime
from harness.ir.attributes import Activation, Scheme

from .nodes import ARITHMETIC, CONVOLUTIONS, POOLS, REDUCTIONS, Node, Trigger

_NPU = f"{CONVOLUTIONS} {POOLS} ADD SUB MUL MAXIMUM MINIMUM"


def _is_stretched_between(n: Node) -> bool:
    for x in (n.op.a, n.op.b):
        shape = (1,) * (n.y.rank - x.rank) + x.shape
        pattern = "".join("fs"[own == 1] for own, full in zip(shape, n.y.shape, strict=True) if full > 1)
        if "s" in pattern.strip("s"):
            return True
    return False


def _has_constant_twin(n: Node) -> bool:
    is_packed = n.op.a.shape == n.op.b.shape and n.y.rank > 0 and n.y.shape[-1] % 4 == 0
    return is_packed and n.lifetime(0).is_constant != n.lifetime(1).is_constant


def _has_short_constant(n: Node) -> bool:
    return any(
        n.lifetime(i).is_constant and n.operand(i).type.size > 1 and n.operand(i).rank < n.operand(1 - i).rank
        for i in (0, 1)
    )


def _counts_from_the_end(n: Node) -> bool:
    ends = (n.op.begin, n.op.begin_mask), (n.op.end, n.op.end_mask)
    return any(at < 0 and not mask >> i & 1 for x, mask in ends for i, at in enumerate(x.values.tolist()))


def _is_long_and_scaled(n: Node) -> bool:
    return n.y.rank == 4 and n.y.shape[0] >= 2000 and 1 in (n.op.a.type.size, n.op.b.type.size)


def _is_padded_line(n: Node) -> bool:
    w = n.op.window
    is_line = any(n.image[1 + i] == w.size[i] == 1 and any(w.padding[1 - i]) for i in (0, 1))
    return is_line and w.scheme is Scheme.SAME


def _leaves_a_column(n: Node) -> bool:
    w = n.op.window
    is_halving = w.size == w.stride == (2, 2) and w.padding[1] == (0, 0)
    return is_halving and n.image.width % 2 == 1 and n.result.height > 1


def _is_oblong_and_strided(n: Node) -> bool:
    w = n.op.window
    is_oblong = min(w.size) > 1 and w.size[0] != w.size[1]
    return is_oblong and min(w.stride) > 1 and any(map(any, w.padding)) and n.image.channels > 1


def _overflows_exp(n: Node) -> bool:
    x = n.x.values.astype(np.float64)
    limit = 11.1 if n.label == "float16" else 88.8
    return bool((np.isfinite(x) & (np.abs(x) > limit)).any())


def _underflows_exp(n: Node) -> bool:
    greatest = n.x.values.astype(np.float64).max(n.op.axis) * n.op.beta
    limit = -17.4 if n.label == "float16" else -104
    return n.x.shape[n.op.axis] <= 12 and bool((np.isfinite(greatest) & (greatest < limit)).any())


# fmt: off
KNOWN = (
    Trigger("VeriSilicon/tflite-vx-delegate#156", "REVERSE counts its axis from the end",
            "REVERSE", lambda n: n.operand(1).values.min() < 0),
    Trigger("apple/coremltools#1714", "SOFTMAX runs along axis 0 at rank 3",
            "SOFTMAX", lambda n: n.x.rank == 3 and n.op.axis == 0),
    Trigger("microsoft/onnxruntime#19009", "SELECT broadcasts the values that it takes where true",
            "SELECT", lambda n: n.op.a.type.size < n.y.type.size),
    Trigger("Tencent/ncnn#2823", "float arithmetic broadcasts only in the middle of an operand",
            ARITHMETIC, lambda n: n.is_float and _is_stretched_between(n)),
    Trigger("VeriSilicon/TIM-VX#277", "a float TRANSPOSE_CONV_2D makes several channels",
            "TRANSPOSE_CONV_2D", lambda n: n.is_float and n.result.channels > 1),
    Trigger("microsoft/onnxruntime#29651", "a float CONV_2D is fed 4 or more channels directly",
            "CONV_2D", lambda n: n.is_float and n.lifetime(0) is Lifetime.INPUT and n.image.channels > 3),
    Trigger("Tencent/ncnn#2599", "float arithmetic on a constant and a variable of one shape, in fours",
            ARITHMETIC, lambda n: n.is_float and _has_constant_twin(n)),
    Trigger("google-ai-edge/LiteRT#9664", "integer arithmetic with a constant array of lower rank",
            ARITHMETIC, lambda n: not n.is_float and _has_short_constant(n)),
    Trigger("tensorflow/tensorflow#56983", "arithmetic broadcasts what a reduction gave",
            REDUCTIONS, lambda n: any(c.y.type.size > n.y.type.size for c in n.feeds(ARITHMETIC))),
    Trigger("microsoft/onnxruntime#28543", "a rectifier is one of several readers of a window's result",
            f"{CONVOLUTIONS} {POOLS}", lambda n: len(n.consumers) > 1 and n.feeds("RELU RELU1 RELU6")),
    Trigger("tensorflow/tensorflow#55606", "a float DIV feeds CONV_2D channels that 4 does not divide",
            "CONV_2D", lambda n: n.is_float and n.image.channels % 4 and n.follows("DIV")),
    Trigger("onnxsim/onnxsim#1436", "BATCH_MATMUL reads what TRANSPOSE gave",
            "BATCH_MATMUL", lambda n: n.follows("TRANSPOSE")),
    Trigger("apache/tvm#9560", "an 8-bit image of at most 15 channels goes through two layers",
            _NPU, lambda n: n.is_8_bit and n.x.rank == 4 and n.x.shape[3] < 16 and n.feeds(_NPU)),
    Trigger("microsoft/DirectML#234", "a float DEPTHWISE_CONV_2D keeps its channels and gives one pixel",
            "DEPTHWISE_CONV_2D", lambda n: n.is_float and n.image.channels == n.result.channels > 1
            and n.result.height == n.result.width == 1),
    Trigger("ARM-software/CMSIS_5#909", "an 8-bit CONV_2D takes several images",
            "CONV_2D", lambda n: n.is_8_bit and n.image.batch > 1),
    Trigger("ARM-software/CMSIS_5#880", "an 8-bit FULLY_CONNECTED takes several rows",
            "FULLY_CONNECTED", lambda n: n.is_8_bit and n.y.type.size > n.y.shape[-1]),
    Trigger("VeriSilicon/tflite-vx-delegate#172", "STRIDED_SLICE counts from the end at rank 2 or more",
            "STRIDED_SLICE", lambda n: n.x.rank > 1 and _counts_from_the_end(n)),
    Trigger("onnxruntime/onnxruntime-qnn#478", "an 8-bit CONV_2D's RELU clamps above the least value",
            "CONV_2D", lambda n: n.is_8_bit and n.op.activation is Activation.RELU
            and n.y.kind.bounds[0] < n.y.zero_point == n.y.values.min()),
    Trigger("apache/tvm#13772", "an 8-bit MINIMUM or MAXIMUM rescales",
            "MINIMUM MAXIMUM", lambda n: n.is_8_bit and n.y.scale not in (n.op.a.scale, n.op.b.scale)),
    Trigger("tensorflow/tensorflow#57026", "an 8-bit MEAN at rank 3 or less",
            "MEAN", lambda n: n.is_8_bit and n.x.rank < 4),
    Trigger("microsoft/onnxruntime#28976", "a float16 TRANSPOSE_CONV_2D gives over 2048 rows or columns",
            "TRANSPOSE_CONV_2D", lambda n: n.label == "float16" and max(n.result[1:3]) > 2048),
    Trigger("airockchip/rknn-toolkit2#347", "MUL or DIV by one number, at rank 4 with a batch of 2000 up",
            "MUL DIV", _is_long_and_scaled),
    Trigger("microsoft/onnxruntime#24827", "MAX_POOL_2D pads a single row or column by SAME",
            "MAX_POOL_2D", _is_padded_line),
    Trigger("Tencent/ncnn#220", "a float MAX_POOL_2D halves an odd width, over several rows",
            "MAX_POOL_2D", lambda n: n.is_float and _leaves_a_column(n)),
    Trigger("alibaba/MNN#361", "SAME pads MAX_POOL_2D at the top or the left",
            "MAX_POOL_2D", lambda n: n.op.window.scheme and any(before for before, _ in n.op.window.padding)),
    Trigger("apple/coremltools#2515", "a float CONV_2D is oblong, padded, strided both ways and not grey",
            "CONV_2D", lambda n: n.is_float and _is_oblong_and_strided(n)),
    Trigger("ARM-software/ComputeLibrary#78", "a float CONV_2D's filter has an even number of columns",
            "CONV_2D", lambda n: n.is_float and n.op.window.size[1] % 2 == 0),
    Trigger("alibaba/MNN#154", "an 8-bit CONV_2D dilates rows and columns unequally",
            "CONV_2D", lambda n: n.is_8_bit and len(set(n.op.window.dilation)) > 1),
    Trigger("microsoft/onnxruntime#19201", "a float TANH is given a finite value too large for exp",
            "TANH", lambda n: n.is_float and _overflows_exp(n)),
    Trigger("pytorch/executorch#17848", "exp is 0 throughout a float SOFTMAX's row of 12 or fewer",
            "SOFTMAX", lambda n: n.is_float and _underflows_exp(n)),
)

BEYOND_NNAPI = (
    Trigger("pytorch/executorch#23001", "4 does not divide ATTENTION's head size",
            "ATTENTION", lambda n: n.x.shape[-1] % 4),
    Trigger("microsoft/onnxruntime#28195", "a float16 ATTENTION's head size exceeds 256",
            "ATTENTION", lambda n: n.label == "float16" and n.x.shape[-1] > 256),
    # The IR has no such operand, so no case can meet this.
    Trigger("pytorch/executorch#10250", "RMS_NORMALIZATION has a bias",
            "RMS_NORMALIZATION", lambda n: n.op.bias is not None),
    Trigger("onnxruntime/onnxruntime-qnn#674", "RMS_NORMALIZATION's scale has a first extent of 1",
            "RMS_NORMALIZATION", lambda n: n.op.scale and n.op.scale.rank > 1 and n.op.scale.shape[0] == 1),
    Trigger("microsoft/onnxruntime#29043", "LAYER_NORMALIZATION of values whose squares float16 cannot hold",
            "LAYER_NORMALIZATION", lambda n: n.label == "float16" and np.abs(n.x.values).max() >= 256),
    Trigger("microsoft/onnxruntime#21463", "LAYER_NORMALIZATION has a scale and no bias",
            "LAYER_NORMALIZATION", lambda n: n.op.scale and n.op.bias is None),
    Trigger("pytorch/executorch#11716", "CUMSUM's axis is -2 or less",
            "CUMSUM", lambda n: n.operand(1).values.min() < -1),
    # The IR counts that axis from the front, so no case can meet this.
    Trigger("microsoft/onnxruntime#21463", "a 4-bit filter's axis of scales counts from the end",
            CONVOLUTIONS, lambda n: n.op.filter.kind.element.bits == 4
            and (n.op.filter.type.channel_axis or 0) < 0),
    Trigger("openvinotoolkit/openvino#33462", "a 16-bit integer MAXIMUM has only constant inputs",
            "MAXIMUM", lambda n: n.y.values.dtype == np.int16
            and all(n.lifetime(i).is_constant for i in (0, 1))),
)
# fmt: on
