"""Works out the operators that read only constants and shapes, since converters leave those in a model."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from harness.formats.tflite.import_context import ImportContext, NoCounterpart, Value, constant
from harness.formats.tflite.importer.common import activation, real_values
from harness.formats.tflite.importer.shaping import expanded_shape, new_shape, squeezed_shape
from harness.formats.tflite.importer.slicing import strided_index
from harness.ir import Array

Fold = Callable[[ImportContext], ArrayLike]

_WIDEST = 8  # bytes in an element, while NumPy works on it


def _x(s: ImportContext, position: int = 0) -> Array:
    return s.input(position).values


def _room(s: ImportContext, shape: Sequence[int]) -> Sequence[int]:
    """Pays for a result that can be larger than what it is made from."""
    if len(shape) > 32 or min(shape, default=0) < 0:
        raise ValueError(shape)
    s.budget.spend(math.prod(shape) * _WIDEST)
    return shape


def _arithmetic(function: Callable[..., Array], arity: int = 2) -> Fold:
    def fold(s: ImportContext) -> Array:
        operands = [s.input(position) for position in range(arity)]
        if any(x.kind.is_quantized for x in operands):
            raise NoCounterpart("it is quantised")
        _room(s, np.broadcast_shapes(*(x.shape for x in operands)))
        result, fused = function(*(x.values for x in operands)), activation(s)
        return np.clip(result, *fused.bounds) if fused else result

    return fold


def _reduction(function: np.ufunc) -> Fold:
    def fold(s: ImportContext) -> ArrayLike:
        if s.out.kind.is_quantized:
            raise NoCounterpart("it is quantised")
        result: Array = function.reduce(_x(s), tuple(s.numbers(1)), keepdims=s.flag("KeepDims"))
        return result

    return fold


def _joined(s: ImportContext, join: Callable[[list[Array], int], Array]) -> Array:
    parts = s.every_input()
    if any((x.type.scale, x.type.zero_point) != (s.out.scale, s.out.zero_point) for x in parts):
        raise NoCounterpart("it rescales")
    return join([x.values for x in parts], s.integer("Axis"))


def _quantize(s: ImportContext) -> Array:
    if not s.out.scale:
        raise NoCounterpart("its result has no single scale")
    steps = real_values(s, s.input(0)) / np.float32(s.out.scale)
    rounded = np.trunc(steps + np.copysign(0.5, steps))
    return np.asarray(np.clip(rounded + s.out.zero_point, *s.out.kind.bounds))


def _strided_slice(s: ImportContext) -> ArrayLike:
    def as_slice(r: range) -> slice:
        return slice(r.start, r.stop if r.stop >= 0 else None, r.step) if r else slice(0)

    return _x(s)[tuple(as_slice(each) if isinstance(each, range) else each for each in strided_index(s))]


def _slice(s: ImportContext) -> Array:
    box = zip(s.numbers(1), s.numbers(2), strict=True)
    return _x(s)[tuple(slice(start, None if size < 0 else start + size) for start, size in box)]


def _gather(s: ImportContext) -> ArrayLike:
    if s.integer("BatchDims"):
        raise NoCounterpart("it has batch dimensions")
    x, axis = _x(s), s.integer("Axis")
    _room(s, [x.size // max(x.shape[axis], 1), _x(s, 1).size])
    return np.take(x, _x(s, 1), axis)


def _tile(s: ImportContext) -> Array:
    x = s.input(0)
    _room(s, [extent * times for extent, times in zip(x.shape, s.numbers(1, x.rank), strict=True)])
    return np.tile(x.values, s.numbers(1))


def _range(s: ImportContext) -> Array:
    start, stop, step = (_x(s, position).item() for position in range(3))
    (count,) = _room(s, [math.ceil((stop - start) / step)])
    return np.asarray(start + step * np.arange(count))


_OF_SHAPES: dict[str, Fold] = {
    "SHAPE": lambda s: s.input(0).shape,
    "RANK": lambda s: s.input(0).rank,
    "ZEROS_LIKE": lambda s: np.zeros(_room(s, s.input(0).shape), s.out.kind.dtype),
}
_OF_VALUES: dict[str, Fold] = {
    "DEQUANTIZE": lambda s: real_values(s, s.input(0)),
    "QUANTIZE": _quantize,
    "DENSIFY": _x,  # the parser has done it
    "CAST": _x,
    "RESHAPE": lambda s: _x(s).reshape(new_shape(s)),
    "SQUEEZE": lambda s: _x(s).reshape(squeezed_shape(s)),
    "EXPAND_DIMS": lambda s: _x(s).reshape(expanded_shape(s)),
    "TRANSPOSE": lambda s: _x(s).transpose(s.numbers(1)),
    "PACK": lambda s: _joined(s, np.stack),
    "CONCATENATION": lambda s: _joined(s, np.concatenate),
    "STRIDED_SLICE": _strided_slice,
    "SLICE": _slice,
    "GATHER": _gather,
    "TILE": _tile,
    "RANGE": _range,
    "FILL": lambda s: np.full(_room(s, s.numbers(0)), _x(s, 1).item(), s.out.kind.dtype),
    "BROADCAST_TO": lambda s: np.broadcast_to(_x(s), _room(s, s.numbers(1))),
    "BROADCAST_ARGS": lambda s: np.broadcast_shapes(tuple(s.numbers(0)), tuple(s.numbers(1))),
    "SELECT_V2": _arithmetic(np.where, 3),
    "DIV": _arithmetic(np.true_divide),  # storing it as an integer rounds toward zero, as TFLite does
    **{name: _reduction(f) for name, f in {"SUM": np.add, "REDUCE_PROD": np.multiply}.items()},
    **{name: _reduction(f) for name, f in {"REDUCE_MAX": np.maximum, "REDUCE_MIN": np.minimum}.items()},
    **{name: _arithmetic(getattr(np, name.lower()), 1) for name in ("ABS", "FLOOR", "CEIL", "SQRT", "EXP")},
    **{
        name: _arithmetic(getattr(np, name.lower()))
        for name in ("ADD", "MAXIMUM", "MINIMUM", "EQUAL", "NOT_EQUAL", "LESS", "GREATER", "GREATER_EQUAL")
    },
    "LESS_EQUAL": _arithmetic(np.less_equal),
    "NEG": _arithmetic(np.negative, 1),
    "SUB": _arithmetic(np.subtract),
    "MUL": _arithmetic(np.multiply),
    "FLOOR_DIV": _arithmetic(np.floor_divide),
    "FLOOR_MOD": _arithmetic(np.mod),
}
_OF_SEVERAL: dict[str, Callable[[ImportContext], Sequence[ArrayLike]]] = {
    "UNPACK": lambda s: list(np.moveaxis(_x(s), s.integer("Axis"), 0)[: len(s.outputs) + 1]),
    "SPLIT": lambda s: np.split(_x(s, 1), len(s.outputs), s.numbers(0, 1)[0]),
}
FOLDED = frozenset({*_OF_SHAPES, *_OF_VALUES, *_OF_SEVERAL})


def fold(operator: str, s: ImportContext) -> list[Value] | None:
    """The operator's results as constants, or None if it has to run."""
    given = [x for x in s.inputs if x is not None]
    if operator not in FOLDED or (operator not in _OF_SHAPES and any(x.data is None for x in given)):
        return None
    single = _OF_SHAPES.get(operator) or _OF_VALUES.get(operator)
    s.budget.spend(sum(x.type.nbytes for x in given if x.data is not None))
    try:
        results = [single(s)] if single else _OF_SEVERAL[operator](s)
        folded = [constant(out, result) for out, result in zip(s.outputs, results, strict=True)]
    except (NoCounterpart, ValueError, TypeError, IndexError, ArithmeticError):
        return None  # NumPy finds fault with the operands, and its importer will say what it is
    same = (x.shape == out.shape for x, out in zip(folded, s.outputs, strict=True) if out.channel_scales)
    return folded if all(same) else None
