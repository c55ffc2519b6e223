"""What NNAPI refuses although the signatures allow it. `Reader` asks these where the dialect is NNAPI's."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from harness.ir.types import DataType, Number, Tensor, TensorType, float32

if TYPE_CHECKING:
    from harness.ir.signature import Kinds, Reader, Signature

T = TypeVar("T")

_FLOAT = (DataType.TENSOR_FLOAT32, DataType.TENSOR_FLOAT16)
_QUANT8 = _U8, _I8 = DataType.TENSOR_QUANT8_ASYMM, DataType.TENSOR_QUANT8_ASYMM_SIGNED
_I32 = DataType.TENSOR_INT32
_NUMERIC = (*_FLOAT, _I32, *_QUANT8)
_CONVERTIBLE = (*_FLOAT, _I32, _U8)
_SLIDING = "CONV_2D DEPTHWISE_CONV_2D GROUPED_CONV_2D"
_CONVOLUTIONS = _SLIDING + " TRANSPOSE_CONV_2D"


def _each(operations: str, value: T) -> dict[str, T]:
    return dict.fromkeys(operations.split(), value)


# The types of the data, where they are fewer than the signature's.
KINDS: "dict[str, Kinds]" = {
    **_each(
        """BATCH_TO_SPACE_ND CHANNEL_SHUFFLE CONCATENATION DEPTH_TO_SPACE HARD_SWISH LOGISTIC PAD PAD_V2 PRELU
        REDUCE_MAX REDUCE_MIN RELU RELU1 RELU6 RSQRT SOFTMAX SPACE_TO_BATCH_ND SPACE_TO_DEPTH SQUEEZE
        STRIDED_SLICE TANH TRANSPOSE AVERAGE_POOL_2D MAX_POOL_2D RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR MEAN
        L2_NORMALIZATION FULLY_CONNECTED """
        + _CONVOLUTIONS,
        _FLOAT + _QUANT8,
    ),
    **_each(
        """ELU EXP FLOOR INSTANCE_NORMALIZATION L2_POOL_2D LOCAL_RESPONSE_NORMALIZATION LOG LOG_SOFTMAX POW
        QUANTIZE REDUCE_PROD REDUCE_SUM SIN SQRT""",
        _FLOAT,
    ),
    **_each("ABS DIV NEG", (*_FLOAT, _I32)),
    **_each(
        """ADD ARGMAX ARGMIN EMBEDDING_LOOKUP EXPAND_DIMS GATHER MAXIMUM MINIMUM MIRROR_PAD MUL PACK RESHAPE
        REVERSE SELECT SLICE SPLIT SUB TILE TOPK_V2""",
        _NUMERIC,
    ),
    **_each("EQUAL GREATER GREATER_EQUAL LESS LESS_EQUAL NOT_EQUAL", (*_NUMERIC, DataType.TENSOR_BOOL8)),
    "BATCH_MATMUL": (*_FLOAT, _I32, _I8),
    "DEQUANTIZE": (*_QUANT8, DataType.TENSOR_QUANT8_SYMM, DataType.TENSOR_QUANT8_SYMM_PER_CHANNEL),
}

RANKS = {
    **_each(
        """ADD CHANNEL_SHUFFLE CONCATENATION DEQUANTIZE DIV FLOOR L2_NORMALIZATION LOGISTIC MEAN MUL PAD
        LOCAL_RESPONSE_NORMALIZATION PAD_V2 REDUCE_ALL REDUCE_ANY REDUCE_MAX REDUCE_MIN REDUCE_PROD REDUCE_SUM
        RELU RELU1 RELU6 RESHAPE SOFTMAX SQUEEZE STRIDED_SLICE SUB TANH TRANSPOSE""",
        range(1, 5),
    ),
    **_each("BATCH_MATMUL FULLY_CONNECTED", range(2, 5)),
    "REVERSE": range(1, 9),
}

_NEVER_EMPTY = _each(
    """BATCH_MATMUL L2_NORMALIZATION LOG_SOFTMAX MEAN REDUCE_ALL REDUCE_ANY REDUCE_MAX REDUCE_MIN REDUCE_PROD
    REDUCE_SUM""",
    True,
)

# A quantised output that keeps the input's quantisation, and one whose steps run from this value to 1.
_UNSCALED = _each("AVERAGE_POOL_2D MEAN RELU RELU1 RELU6 RESIZE_BILINEAR", True)
_LOWEST = _each("LOGISTIC SOFTMAX", 0) | _each("L2_NORMALIZATION TANH", -1)


def missing_type(declared: TensorType) -> str:
    """What NNAPI lacks for an operand of this type, if anything."""
    if declared.kind.code is None:
        return declared.kind
    if declared.blocks:
        return "scales per block"
    if declared.static:
        return "tensor that is declared empty" if declared.shape else "tensor of rank 0"
    return ""


def output_quantization(operation: str, x: Tensor) -> tuple[float, int] | None:
    """The scale and zero point that NNAPI fixes for the result of a quantised `x`, if it does.

    For a type that NNAPI lacks they follow the same rule, as TFLite's do.
    """
    if (lowest := _LOWEST.get(operation)) is not None:
        least, most = x.kind.bounds
        if x.kind.element.number is Number.SYMMETRIC:
            return 1 / -least, 0
        steps_per_unit = (most - least + 1) // (1 - lowest)
        return 1 / steps_per_unit, least - lowest * steps_per_unit
    return (x.scale, x.zero_point) if operation in _UNSCALED else None


def output_kinds(operation: str, x: Tensor) -> "Kinds":
    """The types that NNAPI gives the result of `x`, where the signature has a choice."""
    if operation == "DEQUANTIZE":
        return _FLOAT
    if operation == "CAST":
        return _CONVERTIBLE if x.kind in _CONVERTIBLE else (x.kind,)
    return _QUANT8 if operation == "QUANTIZE" else (x.kind,)


def check(r: "Reader", op: "Signature", data: Tensor, operands: list[Tensor]) -> None:
    """Checks a decoded operation. `operands` are its first two inputs, where they have the type of `data`."""
    if op.name in KINDS:
        r.typed(data, KINDS[op.name])
    for x in operands:
        if op.name in RANKS:
            r.ranked(x, RANKS[op.name])
        if op.name in _NEVER_EMPTY:
            r.filled(x)
    for rule in _RULES.get(op.name, ()):
        rule(r, op)


def _no_integer_activation(r: "Reader", op: Any) -> None:
    r.require(op.a.kind is not _I32 or not op.activation, "must be NONE for int32", "activation")


def _product_is_scaled_down(r: "Reader", op: Any) -> None:
    if op.a.kind.is_quantized and op.output.scale <= (product := float32(op.a.scale * op.b.scale)):
        r.fail(
            f"has an output scale of {op.output.scale:g}, "
            f"which must be above the product of its inputs' scales, {product:g}"
        )


def _filter_like_input(r: "Reader", op: Any) -> None:
    kind = op.input.kind
    r.typed(op.filter, (kind, DataType.TENSOR_QUANT8_SYMM_PER_CHANNEL) if kind.is_quantized else (kind,))


def _weights_like_input(r: "Reader", op: Any) -> None:
    r.typed(op.weights, (op.input.kind,))


def _bias_like_sums(r: "Reader", op: Any) -> None:
    r.typed(op.bias, (_I32 if op.input.kind.is_quantized else op.input.kind,))


def _same_batches(r: "Reader", op: Any) -> None:
    r.typed(op.b, (op.a.kind,))
    r.ranked(op.b, op.a.rank)
    r.shaped(op.b, *op.a.shape[:-2], *op.b.shape[-2:])


def _same_shapes(r: "Reader", op: Any) -> None:
    for x in (op.a, op.b):
        r.shaped(x, *op.condition.shape)


def _axis_from_the_start(r: "Reader", op: Any) -> None:
    axis = int(r.taken("axis").values)
    r.require(axis >= 0, f"is {axis}, but must be from 0 to {op.axis - axis - 1}", "axis")


def _axis_tensor_from_the_start(r: "Reader", op: Any) -> None:
    if op.axis.known and (axis := op.axis.values.item()) < 0:
        r.fail(f"holds {axis}, but its values must be from 0 to {op.input.rank - 1}", op.axis)


def _padding_within_the_window(r: "Reader", op: Any) -> None:
    op.window.check_padding(r, op.input)


_RULES: "dict[str, list[Callable[[Reader, Any], None]]]" = {
    **_each("ADD DIV SUB", [_no_integer_activation]),
    "MUL": [_no_integer_activation, _product_is_scaled_down],
    **_each(_SLIDING, [_filter_like_input, _bias_like_sums, _padding_within_the_window]),
    "TRANSPOSE_CONV_2D": [_filter_like_input, _bias_like_sums],
    "FULLY_CONNECTED": [_weights_like_input, _bias_like_sums],
    "BATCH_MATMUL": [_same_batches],
    "SELECT": [_same_shapes],
    **_each("CONCATENATION PACK", [_axis_from_the_start]),
    "REVERSE": [_axis_tensor_from_the_start],
}
