"""Shows each known fault of Arm's TOSA tools beside TFLite's own kernels, with nothing of the harness.

usage: python tosa.py [FAULT...]    It needs ai-edge-litert, tosa-converter-for-tflite and tosa-tools.
It exits with 1 while one of them is there, and with 0 once all are fixed.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

CONVERT = "import tosa_converter_for_tflite as c; c.tflite_flatbuffer_to_tosa_mlir('m.tflite', 'm.mlir')"
TARGET = "specification_version=1.0 profiles=pro_int,pro_fp extensions=int16,doubleround"


class Tensor(NamedTuple):
    """An 8-bit or 16-bit one has a scale, and one with blocks is int4.

    A result's values give only its shape and type.
    """

    values: Any
    role: str
    zero_point: int = 0
    block_size: int = 0
    scale: float = 1.0


class Model(NamedTuple):
    """One operator. Its options are a table's name and fields, and None is an operand that is left out."""

    operator: str
    operands: Sequence[Tensor | None]
    results: Sequence[Tensor]
    table: str = ""
    fields: dict[str, Any] | None = None


class ToolFailed(Exception):
    pass


def fed(values: Any, dtype: str = "float32", scale: float = 1.0) -> Tensor:
    return Tensor(np.array(values, dtype), "input", scale=scale)


def constant(values: Any, dtype: str = "int32") -> Tensor:
    return Tensor(np.array(values, dtype), "constant")


def result(*shape: int, dtype: str = "float32", zero_point: int = 0, scale: float = 1.0) -> list[Tensor]:
    return [Tensor(np.zeros(shape, dtype), "result", zero_point, scale=scale)]


WINDOW = {"padding": schema.Padding.VALID, "strideW": 1, "strideH": 1, "filterWidth": 2, "filterHeight": 1}
CELL = [*[constant([[0]], "float32")] * 8, *[None] * 3, *[constant([0], "float32")] * 4, None, None]
STATES = [Tensor(np.zeros((1, 1), "float32"), "variable")] * 4
FAULTS = {
    "pool-activation": Model(
        "MAX_POOL_2D",
        [fed([[[[-8], [-4]]]])],
        result(1, 1, 1, 1),
        "Pool2DOptions",
        {**WINDOW, "fusedActivationFunction": schema.ActivationFunctionType.RELU},
    ),
    "resize-nearest": Model(
        "RESIZE_NEAREST_NEIGHBOR",
        [fed([[[[1], [2]]]]), constant([1, 4])],
        result(1, 1, 4, 1),
        "ResizeNearestNeighborOptions",
    ),
    "quantize-wraps": Model("QUANTIZE", [fed([200])], result(1, dtype="int8", zero_point=1)),
    "cast-to-uint8": Model("CAST", [fed([0])], result(1, dtype="uint8")),
    "cast-rounds": Model("CAST", [fed([1.75])], result(1, dtype="int32")),
    "gelu-negative": Model("GELU", [fed([-1])], result(1), "GeluOptions", {"approximate": True}),
    "gelu-exact": Model("GELU", [fed([1])], result(1), "GeluOptions", {"approximate": False}),
    "round-ties": Model("ROUND", [fed([2.5])], result(1)),
    "floor-mod": Model("FLOOR_MOD", [fed([7]), constant([4], "float32")], result(1)),
    "mean-repeated-axis": Model(
        "MEAN", [fed([2, 4]), constant([0, 0])], result(1), "ReducerOptions", {"keepDims": True}
    ),
    "reduce-repeated-axis": Model(
        "REDUCE_MIN", [fed([[5]]), constant([0, 0, 0])], result(1), "ReducerOptions"
    ),
    "strided-slice-begin": Model(
        "STRIDED_SLICE",
        [fed([1, 2, 3], "uint8"), constant([-5]), constant([2]), constant([1])],
        result(2, dtype="uint8"),
        "StridedSliceOptions",
    ),
    "fed-mirror-pad": Model(
        "MIRROR_PAD", [fed([1, 2]), fed([[0, 1]], "int32")], result(3), "MirrorPadOptions"
    ),
    "constant-fill": Model("FILL", [constant([2]), constant(7, "float32")], result(2)),
    "fully-connected-rows": Model(
        "FULLY_CONNECTED",
        [fed([[1], [2]]), constant([[3, 4]], "float32"), constant([0], "float32")],
        result(1, 1),
        "FullyConnectedOptions",
    ),
    "bidirectional-lstm": Model(
        "BIDIRECTIONAL_SEQUENCE_LSTM",
        [fed([[[0]]]), *CELL, *CELL, *STATES, *[None] * 9],
        result(1, 1, 1) * 2,
        "BidirectionalSequenceLSTMOptions",
        {"fusedActivationFunction": schema.ActivationFunctionType.TANH},
    ),
    "sum-overflow": Model(
        "SUM", [fed([[127] * 17], "int8"), constant([1])], result(1, dtype="int8"), "ReducerOptions"
    ),
    "blockwise-weights": Model(
        "FULLY_CONNECTED",
        [fed([[1] * 64]), Tensor(np.ones((4, 64), "uint8"), "constant", block_size=32), None],
        result(1, 4),
        "FullyConnectedOptions",
    ),
    "int16-grouped": Model(
        "CONV_2D",
        [fed([[[[1, 2]]]], "int16"), constant([[[[3]]], [[[4]]]], "int8"), constant([0, 0], "int64")],
        result(1, 1, 1, 2, dtype="int16"),
        "Conv2DOptions",
        {"strideW": 1, "strideH": 1},
    ),
    "int16-softmax-wraps": Model(
        "SOFTMAX",
        [fed([11, 0], "int16")],
        result(2, dtype="int16", scale=2**-15),
        "SoftmaxOptions",
        {"beta": 1.0},
    ),
    "log-softmax-overflow": Model("LOG_SOFTMAX", [fed([89])], result(1), "LogSoftmaxOptions"),
    "matmul-broadcast": Model(
        "BATCH_MATMUL",
        [fed([[[[1]]], [[[2]]]]), fed([[[[3]], [[4]]]])],
        result(2, 2, 1, 1),
        "BatchMatMulOptions",
    ),
    "matmul-ranks": Model(
        "BATCH_MATMUL", [fed([[1, 2]]), fed([[[3], [4]]])], result(1, 1, 1), "BatchMatMulOptions"
    ),
    "transpose-conv-shift": Model(
        "TRANSPOSE_CONV",
        [constant([1, 1, 3, 1]), constant([[[[1]]]], "float32"), fed([[[[5]]]])],
        result(1, 1, 3, 1),
        "TransposeConvOptions",
        {"padding": schema.Padding.SAME, "strideW": 3, "strideH": 1},
    ),
    "sum-small-scale": Model(
        "SUM",
        [fed([1, 3, 5], "int16", scale=2**-22), constant([0])],
        result(1, dtype="int16", scale=2**-22),
        "ReducerOptions",
        {"keepDims": True},
    ),
    "softmax-long-axis": Model(
        "SOFTMAX",
        [fed([0] * 600, "uint8")],
        result(600, dtype="uint8", scale=2**-8),
        "SoftmaxOptions",
        {"beta": 1.0},
    ),
    "leaky-relu-negative": Model(
        "LEAKY_RELU", [fed([-4], "int8")], result(1, dtype="int8"), "LeakyReluOptions", {"alpha": -1.0}
    ),
}


def table(kind: str, /, **fields: Any) -> Any:
    made = getattr(schema, f"{kind}T")()
    vars(made).update(fields)
    return made


def serialized(model: Model) -> bytes:
    tensors: list[Any] = []
    buffers, inputs = [table("Buffer")], []

    def add(tensor: Tensor | None) -> int:
        if tensor is None:
            return -1
        values, index = tensor.values, len(tensors)
        kind = getattr(schema.TensorType, values.dtype.name.upper())
        entry = table("Tensor", name=f"t{index}", shape=list(values.shape), type=kind, hasRank=True)
        entry.isVariable = tensor.role == "variable"
        if tensor.block_size:
            scales = add(constant(np.ones_like(values[:, :: tensor.block_size]), "float16"))
            blocks = table("BlockwiseQuantization", scales=scales, zeroPoints=-1, blockSize=tensor.block_size)
            details = schema.QuantizationDetails.BlockwiseQuantization
            entry.quantization = table("QuantizationParameters", details=blocks, detailsType=details)
            entry.type, index = schema.TensorType.INT4, len(tensors)
            values = values.ravel()[::2] & 15 | values.ravel()[1::2] << 4
        elif values.dtype.name in ("uint8", "int8", "int16", "int64"):
            entry.quantization = table(
                "QuantizationParameters", scale=[tensor.scale], zeroPoint=[tensor.zero_point]
            )
        if tensor.role == "constant":
            entry.buffer = len(buffers)
            buffers.append(table("Buffer", data=list(values.tobytes())))
        if tensor.role == "input":
            inputs.append(index)
        tensors.append(entry)
        return index

    node = table("Operator", inputs=[*map(add, model.operands)], outputs=[*map(add, model.results)])
    if model.table:
        node.builtinOptionsType = getattr(schema.BuiltinOptions, model.table)
        node.builtinOptions = table(model.table, **(model.fields or {}))
    number = getattr(schema.BuiltinOperator, model.operator)
    code = table("OperatorCode", builtinCode=number, deprecatedBuiltinCode=min(number, 127))
    graph = table(
        "SubGraph", name="main", tensors=tensors, operators=[node], inputs=inputs, outputs=node.outputs
    )
    out = flatbuffers.Builder()
    whole = table("Model", version=3, operatorCodes=[code], subgraphs=[graph], buffers=buffers)
    out.Finish(whole.Pack(out), file_identifier=b"TFL3")
    return bytes(out.Output())


def on_tflite(content: bytes, inputs: Sequence[Any]) -> Any:
    """The first output."""
    kernels = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter = Interpreter(model_content=content, experimental_op_resolver_type=kernels)
    interpreter.allocate_tensors()
    for details, values in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.set_tensor(details["index"], values)
    interpreter.invoke()
    return interpreter.get_tensor(interpreter.get_output_details()[0]["index"])


def call(name: str, folder: Path, *command: str | Path) -> None:
    variables = {**os.environ, "TOSA_MODEL_NO_BACKTRACE": "1"}
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    if done.returncode < 0:
        raise ToolFailed(f"{name} was killed by {signal.Signals(-done.returncode).name}")
    if done.returncode:
        raise ToolFailed(f"{name} failed: {' '.join(done.stderr.split())[-300:]}")


def on_tosa(content: bytes, inputs: Sequence[Any], folder: Path) -> Any:
    """The first output. The programs are called directly, since the package's commands hide a signal."""
    programs = Path(str(metadata.distribution("tosa-tools").locate_file("tosa_tools/bin")))
    (folder / "m.tflite").write_bytes(content)
    for i, values in enumerate(inputs):  # TOSA holds uint8's bits in int8
        np.save(folder / f"{i}.npy", values.view(np.int8) if values.dtype == np.uint8 else values)
    test = {
        "tosa_file": "m.tosa",
        "ifm_name": [f"TosaInput_{i}" for i in range(len(inputs))],
        "ifm_file": [f"{i}.npy" for i in range(len(inputs))],
        "ofm_name": ["TosaOutput_0"],
        "ofm_file": ["y.npy"],
    }
    (folder / "desc.json").write_text(json.dumps(test))
    passes = [
        f"--tosa-attach-target={TARGET}",
        "--tosa-convert-integer-type-to-signless",
        "--tosa-serialize=tosa-flatbuffer-filename=m.tosa",
        "--mlir-print-op-on-diagnostic=false",
    ]
    call("the converter", folder, sys.executable, "-c", CONVERT)
    call("tosa-opt", folder, programs / "tosa-opt", "m.mlir", *passes)
    call("the reference model", folder, programs / "tosa_reference_model", "--test_desc=desc.json")
    return np.load(folder / "y.npy")


def is_there(name: str) -> bool:
    model = FAULTS[name]
    content, inputs = serialized(model), [x.values for x in model.operands if x and x.role == "input"]
    expected = on_tflite(content, inputs).ravel()
    try:
        with tempfile.TemporaryDirectory() as folder:
            actual = on_tosa(content, inputs, Path(folder)).ravel().view(expected.dtype)
        wrong = actual.shape != expected.shape or not np.allclose(actual, expected, rtol=0, atol=1e-5)
        shown = str(actual)
    except ToolFailed as error:
        shown, wrong = str(error), True
    print(f"{name}: {'still there' if wrong else 'FIXED'}\n  TFLite: {expected}\n  TOSA:   {shown}")
    return wrong


if __name__ == "__main__":
    np.set_printoptions(threshold=16)
    if unknown := set(sys.argv[1:]) - set(FAULTS):
        print(f"no fault is named {min(unknown)}; there are {', '.join(FAULTS)}", file=sys.stderr)
        sys.exit(2)
    still_there = [name for name in sys.argv[1:] or FAULTS if is_there(name)]
    sys.exit(1 if still_there else 0)
