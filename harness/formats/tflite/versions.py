"""The version of an operator that a node needs. Runtimes and delegates refuse one they do not know."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from harness.formats.tflite.model import ABSENT, FlatTensor, Node
from harness.ir import TensorType


class _Use(NamedTuple):
    inputs: Sequence[TensorType]
    outputs: Sequence[TensorType]
    options: Mapping[str, object]


#: Whether a node uses a feature.
Feature = Callable[[_Use], bool]


def takes(*dtypes: str, at: int = 0) -> Feature:
    return lambda use: use.inputs[at].kind.dtype.name in dtypes


def _takes_or_gives(dtype: str) -> Feature:
    return lambda use: dtype in (use.inputs[0].kind.dtype, use.outputs[0].kind.dtype)


def _rank_above(rank: int) -> Feature:
    return lambda use: len(use.inputs[0].shape) > rank


def _sets(*fields: str, default: int = 0) -> Feature:
    return lambda use: any(use.options.get(field, default) != default for field in fields)


def _broadcasts_beyond_4d(use: _Use) -> bool:
    return use.inputs[0].shape != use.inputs[1].shape and len(use.outputs[0].shape) > 4


def _is_grouped(use: _Use) -> bool:
    return use.inputs[0].shape[3] != use.inputs[1].shape[3]


def _always(use: _Use) -> bool:
    return True


_INT8, _INT16, _BOOL = takes("int8"), takes("int16"), takes("bool")

_ONE_VERSION = """
    BIDIRECTIONAL_SEQUENCE_LSTM BIDIRECTIONAL_SEQUENCE_RNN CUMSUM DIV ELU EMBEDDING_LOOKUP EXP EXPAND_DIMS
    FLOOR FLOOR_DIV HARD_SWISH HASHTABLE_LOOKUP IF L2_POOL_2D LEAKY_RELU LOCAL_RESPONSE_NORMALIZATION LOG
    LOGICAL_AND LOGICAL_NOT LOGICAL_OR LOG_SOFTMAX LSH_PROJECTION MULTINOMIAL NEG POW PRELU QUANTIZE RANK
    REDUCE_ALL REDUCE_ANY REDUCE_PROD RELU_N1_TO_1 RESHAPE RNN SCATTER_ND SELECT_V2 SIN SPARSE_TO_DENSE SQRT
    SQUARE SQUEEZE SUM SVDF TFLite_Detection_PostProcess UNIDIRECTIONAL_SEQUENCE_LSTM
    UNIDIRECTIONAL_SEQUENCE_RNN WHILE
"""
_INT8_IN_VERSION_2 = """
    ARG_MAX ARG_MIN AVERAGE_POOL_2D BATCH_MATMUL BATCH_TO_SPACE_ND DEPTH_TO_SPACE EQUAL GREATER GREATER_EQUAL
    L2_NORMALIZATION LESS LESS_EQUAL LOGISTIC MAX_POOL_2D MEAN MIRROR_PAD MUL NOT_EQUAL PACK PAD PADV2
    REDUCE_MAX REDUCE_MIN RELU6 RSQRT SOFTMAX SPACE_TO_BATCH_ND SPACE_TO_DEPTH STRIDED_SLICE SUB TANH TOPK_V2
"""

#: The version that brought each feature that lowering uses. An operator that is not here cannot be written.
#: A new lowering can add its entry beside itself: `SINCE["NAME"] = {2: takes("int8")}`.
SINCE: dict[str, dict[int, Feature]] = {
    **{operator: {} for operator in _ONE_VERSION.split()},
    **{operator: {2: _INT8} for operator in _INT8_IN_VERSION_2.split()},
    "ABS": {5: takes("int32")},
    "ADD": {2: _INT8, 6: takes("float16")},
    "BROADCAST_TO": {2: _always, 3: _INT8},
    "CAST": {3: _takes_or_gives("int8"), 4: _takes_or_gives("uint16"), 5: _takes_or_gives("float16")},
    "CONCATENATION": {2: _INT8, 3: _INT16},
    "CONV_2D": {3: _INT8, 6: _is_grouped},
    "DEPTHWISE_CONV_2D": {2: _sets("DilationHFactor", "DilationWFactor", default=1), 3: _INT8},
    "DEQUANTIZE": {2: _INT8, 5: lambda use: bool(use.inputs[0].channel_scales)},
    "FILL": {4: takes("float16", at=1)},
    "FULLY_CONNECTED": {4: _INT8},
    "GATHER": {2: _INT8, 3: _BOOL, 4: _INT16},
    "LSTM": {2: _sets("KernelType")},
    "MAXIMUM": {2: _INT8, 3: _broadcasts_beyond_4d},
    "MINIMUM": {2: _INT8, 3: _broadcasts_beyond_4d},
    "RELU": {2: takes("int8", "uint8")},
    "RESIZE_BILINEAR": {2: _INT8, 3: _sets("HalfPixelCenters")},
    "RESIZE_NEAREST_NEIGHBOR": {2: _INT8, 3: _sets("HalfPixelCenters", "AlignCorners")},
    "REVERSE_V2": {3: _INT8},
    "SELECT": {2: takes("int8", at=1), 3: _rank_above(4)},
    "SLICE": {2: _INT8, 4: _INT16, 5: _rank_above(4)},
    "SPLIT": {2: takes("int8", at=1), 3: takes("int32", at=1)},
    "TILE": {3: _INT8},
    "TRANSPOSE": {2: _INT8, 4: _rank_above(4), 6: _rank_above(5)},
    "TRANSPOSE_CONV": {3: _always, 4: _sets("FusedActivationFunction")},  # the bias came with 3
}


def version_of(node: Node, slots: Sequence[FlatTensor]) -> int:
    """The lowest version that has every feature the node uses."""
    inputs, outputs = ([slots[i].type for i in side if i != ABSENT] for side in (node.inputs, node.outputs))
    use = _Use(inputs, outputs, node.options.fields if node.options else {})
    return max((n for n, used in SINCE[node.operator].items() if used(use)), default=1)
