"""ONNX's tensors and types as arrays and as our types."""

import math
from functools import cache
from typing import Any

import numpy as np
from onnx import SparseTensorProto, TensorProto, TypeProto, helper, numpy_helper

from harness import limits
from harness.errors import InputError
from harness.formats.onnx.importer.context import plain
from harness.ir import Array, DataType, Shape, TensorType

_NOT_PLAIN = (DataType.TENSOR_QUANT8_SYMM, DataType.TENSOR_QUANT8_SYMM_PER_CHANNEL)


@cache
def kinds() -> dict[int, DataType]:
    """Our kind for each of ONNX's element types that has one."""
    ours = (kind for kind in DataType if kind.is_tensor and kind not in _NOT_PLAIN)
    return {helper.np_dtype_to_tensor_dtype(kind.dtype): kind for kind in ours}


def type_of(values: Array) -> TypeProto:
    return helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(values.dtype), values.shape)


def shape_of(declared: TypeProto | None) -> Shape | None:
    """None unless it is a tensor whose every extent is a number."""
    if declared is None or not declared.tensor_type.HasField("shape"):
        return None
    extents = declared.tensor_type.shape.dim
    return tuple(x.dim_value for x in extents) if all(x.HasField("dim_value") for x in extents) else None


def is_held(declared: TypeProto) -> bool:
    """Whether an operand can stand for it, as none can for a sequence, a string or a float8."""
    return declared.tensor_type.elem_type in kinds()


def plain_type(declared: TypeProto) -> TensorType:
    return plain(kinds()[declared.tensor_type.elem_type]).with_shape(shape_of(declared) or (), static=True)


def type_name(declared: TypeProto) -> str:
    if not declared.HasField("tensor_type"):
        return (declared.WhichOneof("value") or "undeclared").removesuffix("_type")
    names = {number: name for name, number in TensorProto.DataType.items()}
    return str(names.get(element := declared.tensor_type.elem_type, element)).lower()


def check_shape(name: str, shape: Shape, element: int) -> None:
    """Raises `InputError` before anything of an absurd size is made."""
    if len(shape) > limits.RANK:
        raise InputError(f'"{name}" has rank {len(shape)}; the limit is {limits.RANK}')
    if min(shape, default=0) < 0:
        raise InputError(f'"{name}" has shape {list(shape)}; no extent can be negative')
    itemsize = kinds()[element].itemsize if element in kinds() else 1
    if math.prod(filter(None, shape)) * itemsize > limits.TENSOR_BYTES:
        limit = limits.in_mib(limits.TENSOR_BYTES)
        raise InputError(f'"{name}" has shape {list(shape)}, which is over the limit of {limit} for a tensor')


def to_array(tensor: TensorProto) -> Array:
    """Raises `InputError`."""
    check_shape(tensor.name, tuple(tensor.dims), tensor.data_type)
    if tensor.data_location == TensorProto.EXTERNAL:  # or `onnx` would look in the current folder
        raise InputError(f'"{tensor.name}" keeps its values in another file, which only a model may')
    try:
        return np.asarray(numpy_helper.to_array(tensor))
    except Exception:  # NumPy and `onnx` have no one error for this
        declared = type_name(helper.make_tensor_type_proto(tensor.data_type, None))
        raise InputError(
            f'the data of "{tensor.name}" is not that of a {declared} tensor of shape {list(tensor.dims)}'
        ) from None


def densified(sparse: SparseTensorProto) -> TensorProto:
    """Raises `InputError`."""
    name, values, indices = sparse.values.name, to_array(sparse.values), to_array(sparse.indices)
    check_shape(name, tuple(sparse.dims), sparse.values.data_type)
    dense: Any = np.zeros(tuple(sparse.dims), values.dtype)
    try:
        (dense if indices.ndim > 1 else dense.reshape(-1))[tuple(np.atleast_2d(indices.T))] = values
        return numpy_helper.from_array(dense, name)
    except (IndexError, ValueError, TypeError, NotImplementedError):
        raise InputError(f'the indices of the sparse tensor "{name}" do not fit it') from None
