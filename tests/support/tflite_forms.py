"""Files with the forms that converters write and our own lowering does not.

Each function builds one, and returns the NNAPI operations that it should be read as.
"""

import numpy as np

from harness.formats.tflite.model import CUSTOM
from harness.ir.signature import BOOL8, F16, F32, I8, I32, PER_CHANNEL, U8
from tests.support.tflite_files import File

FORMS = {}
IMAGE = (1, 4, 6, 4)
STEP = {"StrideW": 1, "StrideH": 1}
RELU6, VALID = 3, 1


def form(function):
    FORMS[function.__name__] = function
    return function


def built(name):
    file = File()
    operations = FORMS[name](file)
    return file, operations.split()


def _int8(f, shape=IMAGE):
    return f.input(I8, shape, 0.02, -7)


@form
def fully_connected_per_channel(f):
    weights = f.weights(PER_CHANNEL, (3, 4), axis=0, scales=(0.002, 0.01, 0.004))
    out = f.tensor(I8, (1, 4, 6, 3), 0.03, 5)
    f.op("FULLY_CONNECTED", [_int8(f), weights, None], out, "FullyConnectedOptions", KeepNumDims=True)
    return "RESHAPE CONV_2D RESHAPE"


@form
def fully_connected_of_a_vector_without_bias(f):
    f.op("FULLY_CONNECTED", [f.input(F32, (4,)), f.weights(F32, (3, 4))], None, "FullyConnectedOptions")
    return "RESHAPE FULLY_CONNECTED"


@form
def bias_whose_scale_is_a_little_off(f):
    inputs = [
        f.input(U8, IMAGE, 0.02, 128),
        f.weights(U8, (2, 1, 1, 4), 0.01, 120),
        f.constant(I32, [900, -700], 0.000201),
    ]
    f.op("CONV_2D", inputs, f.tensor(U8, (1, 4, 6, 2), 0.05, 100), "Conv2DOptions", **STEP)
    return "CONV_2D"


@form
def float16_weights(f):
    weights = f.op("DEQUANTIZE", [f.weights(F16, (6, 3, 3, 2))], f.tensor(F32, (6, 3, 3, 2)))
    f.op("CONV_2D", [f.input(F32, IMAGE), weights, f.weights(F32, (6,))], None, "Conv2DOptions", **STEP)
    return "GROUPED_CONV_2D"


@form
def transposed_convolutions(f):
    x, weights = f.input(F32, IMAGE), f.weights(F32, (2, 3, 3, 4))
    for padding, size in ((0, [8, 12]), (0, [7, 11]), (VALID, [9, 13]), (VALID, [10, 14])):
        options = {"Padding": padding, "StrideW": 2, "StrideH": 2}
        f.op("TRANSPOSE_CONV", [[1, *size, 2], weights, x], None, "TransposeConvOptions", **options)
    return "TRANSPOSE_CONV_2D " * 4


@form
def matrix_products_that_broadcast(f):
    x = f.input(F32, IMAGE)
    for shape in ((4, 3), (2, 1, 4, 3)):
        f.op("BATCH_MATMUL", [x, f.weights(F32, shape)], None, "BatchMatMulOptions")
    return "RESHAPE BATCH_MATMUL RESHAPE TILE TILE BATCH_MATMUL"


@form
def mean_that_rescales(f):
    f.op("MEAN", [_int8(f), [1, 2]], f.tensor(I8, (1, 4), 0.005, 20), "ReducerOptions")
    return "DEQUANTIZE MEAN QUANTIZE"


@form
def requantization(f):
    f.op("QUANTIZE", [f.input(U8, IMAGE, 0.02, 128)], f.tensor(I8, IMAGE, 0.03, -10))
    return "DEQUANTIZE QUANTIZE"


@form
def reshape_that_relabels(f):
    f.op("RESHAPE", [_int8(f)], f.tensor(I8, (24, 4), 0.5, 3), "ReshapeOptions", NewShape=(-1, 4))
    return "RESHAPE CAST"


@form
def reshape_driven_by_shape(f):
    x = f.input(F32, IMAGE)
    shape = f.op("SHAPE", [x], f.tensor(I32, (4,)), "ShapeOptions", OutType=2)
    rows = f.op(
        "STRIDED_SLICE", [shape, [1], [2], [1]], f.tensor(I32), "StridedSliceOptions", ShrinkAxisMask=1
    )
    twice = f.op("MUL", [rows, f.constant(I32, 2)], f.tensor(I32), "MulOptions")
    wanted = f.op("PACK", [twice, f.constant(I32, -1)], f.tensor(I32, (2,)), "PackOptions", ValuesCount=2)
    f.op("RESHAPE", [x, wanted])
    return "RESHAPE"


@form
def leaky_relu(f):
    f.op("LEAKY_RELU", [f.input(F32, IMAGE)], None, "LeakyReluOptions", Alpha=0.2)
    f.op("LEAKY_RELU", [_int8(f)], f.tensor(I8, IMAGE, 0.012, -90), "LeakyReluOptions", Alpha=0.15)
    return "PRELU PRELU"


@form
def squares(f):
    f.op("SQUARE", [f.input(F32, IMAGE)])
    f.op("SQUARED_DIFFERENCE", [_int8(f), _int8(f, (4,))], f.tensor(I8, IMAGE, 0.1, -128))
    return "MUL DEQUANTIZE DEQUANTIZE SUB MUL QUANTIZE"


@form
def composed_functions(f):
    x = f.input(F32, IMAGE)
    f.op("CEIL", [x])
    f.op("RELU_0_TO_1", [x])
    f.op("ADD_N", [x, x, f.weights(F32, IMAGE)])
    return "NEG FLOOR NEG RELU1 RELU ADD ADD"


@form
def integer_arithmetic_with_an_activation(f):
    f.op(
        "MUL",
        [f.input(I32, (4,)), [-9, 3, 9, 7]],
        f.tensor(I32, (4,)),
        "MulOptions",
        FusedActivationFunction=RELU6,
    )
    return "MUL MAXIMUM MINIMUM"


@form
def arg_max_as_int64(f):
    f.op(
        "ARG_MAX",
        [_int8(f), f.constant(I32, -1, element="INT64")],
        f.tensor(I32, (1, 4, 6), element="INT64"),
        "ArgMaxOptions",
        OutputType=4,
    )
    return "ARGMAX"


@form
def top_k_with_ties(f):
    x = f.op("FLOOR", [f.input(F32, (3, 9))])
    f.op("TOPK_V2", [x, f.constant(I32, 4)], [f.tensor(F32, (3, 4)), f.tensor(I32, (3, 4))])
    return "FLOOR REVERSE TOPK_V2 SUB"


@form
def casts(f):
    f.op("CAST", [f.input(BOOL8, (5,))])
    f.op("CAST", [f.input(I32, (5,))], f.tensor(BOOL8, (5,)))
    f.op("CAST", [_int8(f)])
    return "SELECT NOT_EQUAL CAST DEQUANTIZE CAST"


@form
def strided_slices(f):
    x = f.input(F32, IMAGE[1:])
    f.op(
        "STRIDED_SLICE",
        [x, [0, 0], [0, 0], [1, -2]],
        None,
        "StridedSliceOptions",
        EllipsisMask=1,
        BeginMask=2,
        EndMask=2,
    )
    f.op(
        "STRIDED_SLICE",
        [x, [-1, 0, 1], [0, 0, 99], [1, 1, 2]],
        None,
        "StridedSliceOptions",
        ShrinkAxisMask=1,
        NewAxisMask=2,
    )
    return "STRIDED_SLICE STRIDED_SLICE RESHAPE"


@form
def splits(f):
    x = f.input(F32, IMAGE)
    f.op(
        "SPLIT_V",
        [x, [1, -1], f.constant(I32, -2)],
        [f.tensor(F32, IMAGE) for _ in range(2)],
        "SplitVOptions",
        NumSplits=2,
    )
    f.op(
        "UNPACK",
        [f.input(F32, (3, 2))],
        [f.tensor(F32, (3,)) for _ in range(2)],
        "UnpackOptions",
        Num=2,
        Axis=-1,
    )
    return "SLICE SLICE SPLIT RESHAPE RESHAPE"


@form
def scalars(f):
    x = f.input(F32, (3, 2))
    largest = f.op("REDUCE_MAX", [x, [0, 1]], f.tensor(F32), "ReducerOptions")
    f.op("PACK", [largest, largest], None, "PackOptions", ValuesCount=2)
    f.op("GATHER", [x, f.constant(I32, 1)], None, "GatherOptions")
    f.op("SUM", [x, [0, 1]], f.tensor(F32), "ReducerOptions")
    return "REDUCE_MAX PACK RESHAPE GATHER RESHAPE REDUCE_SUM"


@form
def dilation_through_batches(f):
    x = f.op("SPACE_TO_BATCH_ND", [f.input(F32, (1, 5, 3)), [2], [[1, 0]]])
    f.op("BATCH_TO_SPACE_ND", [x, [2], [[1, 1]]])
    return "RESHAPE SPACE_TO_BATCH_ND RESHAPE RESHAPE BATCH_TO_SPACE_ND SLICE RESHAPE"


def _state(f, shape):
    f.graph.slots[index := f.tensor(F32, shape)].variable = True
    return index


@form
def svdf(f):
    inputs = [
        f.input(F32, (1, 5)),
        *(f.weights(F32, shape) for shape in ((4, 5), (4, 3), (2,))),
        _state(f, (1, 12)),
    ]
    f.op("SVDF", inputs, None, "SVDFOptions", Rank=2)
    return "SVDF"


@form
def sequence_lstm(f):
    gates = [[f.weights(F32, shape) for _ in range(4)] for shape in ((3, 2), (3, 3), (3,))]
    inputs = [f.input(F32, (1, 5, 2)), *gates[0], *gates[1], *[None] * 3, *gates[2], None, None]
    inputs += [_state(f, (1, 3)), _state(f, (1, 3))]
    f.op(
        "UNIDIRECTIONAL_SEQUENCE_LSTM",
        inputs,
        None,
        "UnidirectionalSequenceLSTMOptions",
        FusedActivationFunction=4,
    )
    return "UNIDIRECTIONAL_SEQUENCE_LSTM"


@form
def detection_without_a_background(f):
    anchors = np.hstack([f.rng.uniform(0, 9, (20, 2)), np.ones((20, 2))])
    scores = f.op("LOGISTIC", [f.input(F32, (1, 20, 3))])
    options = {"max_detections": 4, "max_classes_per_detection": 1, "num_classes": 3}
    options |= {"nms_score_threshold": -1.0, "nms_iou_threshold": 0.5} | {
        f"{axis}_scale": 5.0 for axis in "yxhw"
    }
    inputs = [f.input(F32, (1, 20, 4)), scores, f.constant(F32, anchors)]
    f.op("TFLite_Detection_PostProcess", inputs, [f.tensor(F32) for _ in range(4)], CUSTOM, **options)
    return "LOGISTIC PAD DETECTION_POSTPROCESSING CAST CAST"
