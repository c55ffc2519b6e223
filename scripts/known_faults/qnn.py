"""Shows each known fault of Qualcomm's NPU emulator beside ONNX Runtime's CPU, with nothing of the harness.

usage: python qnn.py [FAULT...]    It needs onnx, onnxruntime and onnxruntime-qnn.
It exits with 1 while one of them is there, and with 0 once all are fixed. SOC_MODEL chooses the chip.
"""

import os
import sys
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any, NamedTuple

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx
import onnxruntime as ort
import onnxruntime_qnn as qnn
from onnx.helper import make_node as node

ONE = np.float32(1)
UINT8 = {"s": ONE, "z": np.uint8(0)}
UINT16 = {"s": ONE, "z": np.uint16(0)}
INT16 = {"s": ONE, "z": np.int16(0)}


class Model(NamedTuple):
    """Its output is `y`."""

    nodes: list[Any]
    inputs: dict[str, Any]
    constants: dict[str, Any]
    opset: int = 13


def counting(*shape: int, dtype: Any = np.float32) -> Any:
    return np.arange(1, 1 + np.prod(shape), dtype=dtype).reshape(shape)


def quantized(operator: str, *inputs: str, **attributes: Any) -> list[Any]:
    """The operator between a DequantizeLinear of `x` and a QuantizeLinear, both with `s` and `z`."""
    return [
        node("DequantizeLinear", ["x", "s", "z"], ["real"]),
        node(operator, ["real", *inputs], ["result"], **attributes),
        node("QuantizeLinear", ["result", "s", "z"], ["y"]),
    ]


def rescaled(operator: str, *inputs: str, zero_point: str = "z") -> list[Any]:
    """The same, where the result has the scale `ys`."""
    return [*quantized(operator, *inputs)[:2], node("QuantizeLinear", ["result", "ys", zero_point], ["y"])]


CONVOLUTION = [
    node("DequantizeLinear", ["w", "ws", "wz"], ["weights"], axis=0),
    *quantized("Conv", "weights"),
]
FAULTS = {
    "int8-pad": Model(
        quantized("Pad", "pads"),
        {"x": np.array([7], np.int8)},
        {"s": ONE, "z": np.int8(-19), "pads": np.array([0, 1], np.int64)},
    ),
    "pad-last-axis": Model(
        [node("Pad", ["x", "pads"], ["y"])],
        {"x": counting(1, 3, 2, 5)},
        {"pads": np.array([0] * 6 + [1, 1], np.int64)},
    ),
    "float32-conv-padding": Model(
        [node("Conv", ["x", "w"], ["y"], pads=[0, 2, 0, 0])],
        {"x": counting(1, 1, 2, 2)},
        {"w": counting(1, 1, 1, 2)},
    ),
    "weights-requantized": Model(
        CONVOLUTION,
        {"x": np.array([0, 100], np.uint8).reshape(1, 2, 1, 1)},
        {
            "s": ONE,
            "z": np.uint8(0),
            "w": np.array([0, 201], np.uint8).reshape(1, 2, 1, 1),
            "ws": ONE,
            "wz": np.uint8(200),
        },
    ),
    "gather": Model(
        [node("Gather", ["x", "i"], ["y"], axis=2)],
        {"x": counting(2, 1, 4, 1), "i": np.array([3], np.int32)},
        {},
    ),
    "uint8-cast": Model(
        [node("Cast", ["x"], ["y"], to=onnx.TensorProto.FLOAT)], {"x": np.array([0, 121], np.uint8)}, {}
    ),
    "topk-ties": Model(
        [node("TopK", ["x", "k"], ["values", "at"]), node("Cast", ["at"], ["y"], to=onnx.TensorProto.INT32)],
        {"x": np.zeros((1, 3), np.float32)},
        {"k": np.array([3], np.int64)},
    ),
    "scaled-softmax": Model(
        [node("Mul", ["x", "beta"], ["scaled"]), node("Softmax", ["scaled"], ["y"], axis=0)],
        {"x": counting(2, 1)},
        {"beta": np.float32(0.75)},
    ),
    "roi-pool": Model(
        [
            node("Concat", ["batch", "box"], ["rois"], axis=1),
            node("MaxRoiPool", ["x", "rois"], ["y"], pooled_shape=[1, 1]),
        ],
        {"x": counting(1, 1, 1, 1), "box": np.zeros((1, 4), np.float32)},
        {"batch": np.zeros((1, 1), np.float32)},
    ),
    "fed-per-channel-weights": Model(
        CONVOLUTION,
        {"x": np.ones((1, 1, 1, 1), np.uint8), "w": np.ones((2, 1, 1, 1), np.int8)},
        {"s": ONE, "z": np.uint8(0), "ws": np.array([1, 2], np.float32), "wz": np.array([0, 0], np.int8)},
    ),
    "clip-dropped": Model(
        [
            node("DequantizeLinear", ["x", "s", "z"], ["real"]),
            node("Add", ["real", "real"], ["sum"]),
            node("QuantizeLinear", ["sum", "s", "z"], ["stored"]),
            node("DequantizeLinear", ["stored", "s", "z"], ["rounded"]),
            node("Clip", ["rounded", "low", "high"], ["result"]),
            node("QuantizeLinear", ["result", "s", "z"], ["y"]),
        ],
        {"x": np.array([99], np.uint8)},
        {"s": ONE / 32, "z": np.uint8(131), "low": np.float32(0), "high": np.float32(6)},
    ),
    "sub-offset": Model(
        [
            node("DequantizeLinear", ["a", "s", "z"], ["left"]),
            node("DequantizeLinear", ["b", "s", "bz"], ["right"]),
            node("Sub", ["left", "right"], ["result"]),
            node("QuantizeLinear", ["result", "ys", "yz"], ["y"]),
        ],
        {"a": np.array([0], np.uint8), "b": np.array([208], np.uint8)},
        {**UINT8, "bz": np.uint8(128), "ys": np.float32(8), "yz": np.uint8(250)},
    ),
    "reduce-max": Model(quantized("ReduceMax", axes=[0, 1]), {"x": np.array([[3], [74]], np.uint8)}, UINT8),
    "max-pool-last-column": Model(
        [node("MaxPool", ["x"], ["y"], kernel_shape=[2, 2], strides=[2, 2], pads=[0, 1, 0, 0])],
        {"x": counting(1, 2, 2, 3, dtype=np.float16)},
        {},
    ),
    "average-pool-one-channel": Model(
        quantized("AveragePool", kernel_shape=[1, 2], pads=[0, 0, 0, 1]),
        {"x": np.full((1, 1, 1, 2), 60, np.uint8)},
        UINT8,
    ),
    "float-average-pool": Model(
        [node("AveragePool", ["x"], ["y"], kernel_shape=[2, 2], pads=[0, 0, 1, 1])],
        {"x": np.full((1, 2, 2, 2), 60, np.float16)},
        {},
    ),
    "average-pool-crash": Model(
        quantized("AveragePool", kernel_shape=[3, 3], strides=[2, 2], pads=[0, 1, 1, 1]),
        {"x": np.full((1, 2, 8, 1), 60, np.uint8)},
        UINT8,
    ),
    "conv-one-column": Model(
        [node("Conv", ["x", "w"], ["y"], strides=[1, 2])],
        {"x": counting(1, 1, 2, 1, dtype=np.float16)},
        {"w": counting(2, 1, 1, 1, dtype=np.float16)},
    ),
    "depthwise-stride-2": Model(
        [
            node("DequantizeLinear", ["w", "s", "z"], ["weights"]),
            *quantized("Conv", "weights", group=2, strides=[2, 2]),
        ],
        {"x": np.array([10, 20], np.uint8).reshape(1, 2, 1, 1)},
        {**UINT8, "w": np.array([3, 4], np.uint8).reshape(2, 1, 1, 1)},
    ),
    "depthwise-dilated": Model(
        [node("Conv", ["x", "w"], ["y"], dilations=[2, 1], strides=[2, 1])],
        {"x": counting(1, 1, 3, 1)},
        {"w": counting(1, 1, 2, 1)},
    ),
    "softplus": Model([node("Softplus", ["x"], ["y"])], {"x": np.array([-1.25], np.float32)}, {}),
    "swish-output-scale": Model(
        rescaled("Swish"), {"x": np.array([20], np.uint8)}, {**UINT8, "ys": np.float32(0.5)}, 24
    ),
    "quantized-reciprocal": Model(
        rescaled("Reciprocal"),
        {"x": np.array([10], np.uint8)},
        {"s": np.float32(0.3), "z": np.uint8(0), "ys": np.float32(1 / 300)},
    ),
    "quantized-cumsum": Model(
        rescaled("CumSum", "axis"),
        {"x": np.full((1, 4), 2, np.uint8)},
        {**UINT8, "ys": np.float32(5), "axis": np.int64(1)},
    ),
    "int32-mod": Model(
        [node("Mod", ["x", "ten"], ["y"])],
        {"x": np.array([4099], np.int32)},
        {"ten": np.array([10], np.int32)},
    ),
    "group-norm-batches": Model(
        [node("GroupNormalization", ["x", "scale", "bias"], ["y"], num_groups=1)],
        {"x": 2 * counting(2, 1, 2) - 1},
        {"scale": np.ones(1, np.float32), "bias": np.zeros(1, np.float32)},
        21,
    ),
    "declined-types": Model(
        quantized("AveragePool", kernel_shape=[1, 2]),
        {"x": counting(1, 1, 1, 2, dtype=np.int16) * 2},
        INT16,
        21,
    ),
    "sum-low-byte": Model(
        CONVOLUTION,
        {"x": np.full((1, 1, 1, 1), 1000, np.uint16)},
        {**UINT16, "w": np.ones((1, 1, 1, 1), np.int8), "ws": ONE, "wz": np.int8(0)},
        21,
    ),
    "matmul-8-bits": Model(
        [node("DequantizeLinear", ["b", "s", "z"], ["right"]), *rescaled("MatMul", "right")],
        {"x": np.array([[1000]], np.uint16), "b": np.array([[300]], np.uint16)},
        {**UINT16, "ys": np.float32(1000)},
        21,
    ),
    "uint16-log": Model(
        rescaled("Log"),
        {"x": np.array([8192], np.uint16)},
        {**UINT16, "s": ONE / 2**12, "ys": ONE / 2**14},
        21,
    ),
    "rank-5-reshape": Model(
        quantized("Reshape", "shape"),
        {"x": counting(1, 1, 1, 1, 2, dtype=np.int8)},
        {"s": ONE, "z": np.int8(0), "shape": np.array([2], np.int64)},
    ),
    "log-softmax": Model(
        rescaled("LogSoftmax", zero_point="yz"),
        {"x": np.zeros((1, 2), np.uint8)},
        {**UINT8, "ys": np.float32(2**-7), "yz": np.uint8(255)},
    ),
    "float-log-softmax": Model(
        [node("LogSoftmax", ["x"], ["y"])], {"x": np.full((2, 1), -100, np.float32)}, {}
    ),
    "transposed-concat": Model(
        [
            *quantized("Transpose")[:2],
            node("QuantizeLinear", ["result", "s", "z"], ["stored"]),
            node("DequantizeLinear", ["stored", "s", "z"], ["first"]),
            node("DequantizeLinear", ["b", "ys", "z"], ["second"]),
            node("Concat", ["first", "second"], ["joined"], axis=0),
            node("QuantizeLinear", ["joined", "ys", "z"], ["y"]),
        ],
        {"x": 10 * counting(2, 2, dtype=np.uint8), "b": counting(1, 2, dtype=np.uint8)},
        {**UINT8, "ys": np.float32(2)},
    ),
    "add-zero": Model(
        [node("DequantizeLinear", ["b", "s", "z"], ["zero"]), *rescaled("Add", "zero")],
        {"x": np.array([20], np.uint8)},
        {**UINT8, "b": np.zeros(1, np.uint8), "ys": np.float32(2)},
    ),
    "gemm-per-channel": Model(
        [CONVOLUTION[0], *quantized("Gemm", "weights", transB=1)],
        {"x": np.array([[10, 1]], np.uint8), "w": np.array([[3, 1], [4, 1]], np.int8)},
        {**UINT8, "ws": counting(2), "wz": np.zeros(2, np.int8)},
    ),
    "sigmoid-output-scale": Model(
        rescaled("Sigmoid"), {"x": np.zeros(1, np.uint16)}, {**UINT16, "ys": ONE / 2**15}, 21
    ),
    "pow-broadcast": Model(
        [node("DequantizeLinear", ["e", "s", "z"], ["exponents"]), *quantized("Pow", "exponents")],
        {"x": np.array([[2], [3]], np.uint8)},
        {**UINT8, "e": counting(2, 2, dtype=np.uint8)},
    ),
    "rms-norm-scale": Model(
        [node("RMSNormalization", ["x", "scale"], ["y"])],
        {"x": np.ones((1, 4), np.float32)},
        {"scale": np.array([3], np.float32)},
        23,
    ),
    "conv-one-channel": Model(
        [node("Conv", ["x", "w"], ["y"], strides=[1, 3])],
        {"x": counting(1, 1, 1, 4, dtype=np.float16)},
        {"w": np.full((1, 1, 1, 1), 2, np.float16)},
    ),
    "depthwise-large-kernel": Model(
        [
            node("DequantizeLinear", ["w", "s", "z"], ["weights"]),
            *quantized("Conv", "weights", strides=[2, 2]),
        ],
        {"x": np.full((1, 1, 1, 9), 10, np.uint8)},
        {**UINT8, "w": np.ones((1, 1, 1, 9), np.uint8)},
    ),
    "float32-non-finite": Model(
        [node("Gather", ["x", "i"], ["y"])],
        {"x": np.array([0, np.nan], np.float32)},
        {"i": np.array([1], np.int32)},
    ),
    "max-pool-crash": Model(
        [node("MaxPool", ["x"], ["y"], kernel_shape=[2, 1], strides=[2, 2])],
        {"x": counting(1, 1, 2, 1, dtype=np.float16)},
        {},
    ),
    "mirror-pad-crash": Model(
        quantized("Pad", "pads", mode="reflect"),
        {"x": counting(1, 1, 1, 1, 2, dtype=np.uint8)},
        {**UINT8, "pads": np.array([0] * 9 + [1], np.int64)},
    ),
    "dilated-conv-relu": Model(
        [
            node("Transpose", ["x"], ["image"], perm=[0, 3, 1, 2]),
            node("Conv", ["image", "w"], ["sum"], dilations=[2, 1]),
            node("Relu", ["sum"], ["y"]),
        ],
        {"x": counting(1, 1, 1, 1)},
        {"w": counting(2, 1, 1, 1)},
    ),
    "prelu-16-bits": Model(
        [node("DequantizeLinear", ["a", "s", "z"], ["slopes"]), *quantized("PRelu", "slopes")],
        {"x": np.full((2, 1), -1, np.int16)},
        {**INT16, "a": np.array([[2], [3]], np.int16)},
        21,
    ),
    "exp-wraps": Model([node("Exp", ["x"], ["y"])], {"x": np.array([-100], np.float16)}, {}),
    "softmax-zero-point": Model(
        rescaled("Softmax", zero_point="yz"),
        {"x": np.zeros(4, np.uint8)},
        {**UINT8, "ys": ONE / 2**8, "yz": np.uint8(10)},
    ),
    "softmax-small-scale": Model(
        rescaled("Softmax"),
        {"x": np.array([0, 640], np.int16)},
        {**INT16, "s": ONE / 2**20, "ys": ONE / 2**15},
        21,
    ),
    "elu-small-scale": Model(
        quantized("Elu"), {"x": np.array([-300], np.int16)}, {**INT16, "s": ONE / 2**21}, 21
    ),
    "l2-norm-wraps": Model(
        rescaled("LpNormalization"), {"x": np.array([-3000], np.int16)}, {**INT16, "ys": ONE / 2**17}, 21
    ),
    "argmin-pairs": Model(
        [node("ArgMin", ["x"], ["y"], axis=1, keepdims=0)],
        {"x": np.resize(np.array([2, 1, 1, 2], np.float16), (33, 2))},
        {},
    ),
    "fed-negative-indices": Model(
        [node("GatherElements", ["x", "i"], ["y"])],
        {"x": counting(3, dtype=np.float16), "i": np.array([-1], np.int32)},
        {},
    ),
    "gather-rank-5": Model(
        [node("Gather", ["x", "i"], ["y"], axis=1)],
        {"x": counting(2, 1, 1, 1, dtype=np.float16)},
        {"i": np.zeros((1, 1), np.int32)},
    ),
    "gather-nd-one-row": Model(
        [node("GatherND", ["x", "i"], ["y"])],
        {"x": np.array([[37]], np.float16)},
        {"i": np.zeros((2, 1), np.int64)},
    ),
    "matmul-rank-5": Model(
        [node("MatMul", ["a", "b"], ["y"])],
        {"a": counting(2, 1, 1, dtype=np.float16), "b": counting(1, 2, 1, 1, 2, dtype=np.float16)},
        {},
    ),
    "transposed-conv-bias": Model(
        [node("ConvTranspose", ["x", "w", "b"], ["y"], strides=[2, 2], output_padding=[0, 1])],
        {"x": counting(1, 1, 1, 1, dtype=np.float16)},
        {"w": np.ones((1, 1, 1, 2), np.float16), "b": np.array([5], np.float16)},
    ),
}


def serialized(model: Model) -> bytes:
    helper = onnx.helper
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in model.inputs.items()
    ]
    constants = [onnx.numpy_helper.from_array(np.asarray(x), name) for name, x in model.constants.items()]
    graph = helper.make_graph(
        model.nodes, "fault", inputs, [helper.make_empty_tensor_value_info("y")], constants
    )
    opsets = [helper.make_opsetid("", model.opset)]
    written = helper.make_model(
        graph, opset_imports=opsets, ir_version=helper.find_min_ir_version_for(opsets)
    )
    return bytes(onnx.shape_inference.infer_shapes(written).SerializeToString())


def on_the_emulator(content: bytes) -> Any:
    """The CPU may take what the provider declines, as in an app. To decline is a fix too."""
    settings = ort.SessionOptions()
    settings.log_severity_level = 4
    options = {"backend_path": qnn.get_qnn_htp_path(), "offload_graph_io_quantization": "0"}
    options["soc_model"] = os.environ.get("SOC_MODEL", "57")
    settings.add_provider_for_devices(
        [each for each in ort.get_ep_devices() if each.ep_name == qnn.EP_NAME], options
    )
    return ort.InferenceSession(content, settings, enable_fallback=0)


def emulated(name: str) -> Any:
    """The output, or the error's text."""
    ort.register_execution_provider_library(qnn.EP_NAME, qnn.get_library_path())
    model = FAULTS[name]
    try:
        return on_the_emulator(serialized(model)).run(None, model.inputs)[0]
    except Exception as error:
        return str(error)


def is_there(name: str) -> bool:
    model = FAULTS[name]
    # A process for each, since some faults are crashes and others show what an earlier model left in memory.
    with ProcessPoolExecutor(1) as process:
        try:
            actual = process.submit(emulated, name).result()
        except BrokenProcessPool:
            actual = "the process died"
    cpu = ort.InferenceSession(serialized(model), providers=["CPUExecutionProvider"])
    (expected,) = cpu.run(None, model.inputs)
    if isinstance(actual, str):
        shown, wrong = actual, True
    else:
        shown = str([round(value, 3) for value in actual.ravel().tolist()])
        wrong = not np.allclose(actual, expected, rtol=0.005, atol=0.005, equal_nan=True)
    print(
        f"{name}: {'still there' if wrong else 'FIXED'}\n  CPU: {expected.ravel().tolist()}\n  HTP: {shown}"
    )
    return wrong


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(FAULTS):
        print(f"no fault is named {min(unknown)}; there are {', '.join(FAULTS)}", file=sys.stderr)
        sys.exit(2)
    still_there = [name for name in sys.argv[1:] or FAULTS if is_there(name)]
    sys.exit(1 if still_there else 0)
