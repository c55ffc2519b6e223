"""Shortens the axes of a file's tensors, and leaves its operators and their options as they are."""

import contextlib
import math

import numpy as np

from harness.formats.tflite.excerpt import AlignedBuffer, packed
from harness.formats.tflite.flatbuffer import schema
from harness.formats.tflite.parser import OUT_OF_BOUNDS, Table
from harness.formats.trimming import Trim
from harness.ir import Array


def trim(content: bytes, how: Trim) -> bytes | None:
    """For a file that `cut` wrote."""
    with contextlib.suppress(*OUT_OF_BOUNDS, ValueError):
        model = schema().ModelT.InitFromPackedBuf(content, 0)
        stored = [each.data for each in model.buffers]
        for subgraph in model.subgraphs:
            for tensor in subgraph.tensors:
                stored[tensor.buffer] = _trim_tensor(tensor, stored[tensor.buffer], how)
            for options in (operator.builtinOptions for operator in subgraph.operators):
                if getattr(options, "newShape", None) is not None:
                    options.newShape = how.extents(np.asarray(options.newShape))
        model.buffers = list(map(AlignedBuffer, stored))
        return packed(model)
    return None


def _trim_tensor(tensor: Table, data: Array | None, how: Trim) -> Array | None:
    """Returns its data. Raises `ValueError` for int4, whose elements are not whole bytes."""
    shape = () if tensor.shape is None else tuple(map(int, tensor.shape))
    if data is not None:
        element = {schema().TensorType.INT32: "<i4", schema().TensorType.INT64: "<i8"}.get(tensor.type)
        values = data.view(element or f"V{data.size // max(math.prod(shape), 1) or 1}").reshape(shape)
        values = how.constant(values)
        data, trimmed = np.frombuffer(values.tobytes(), "u1"), values.shape
    else:
        trimmed = how.shape(shape)
    tensor.shape, tensor.shapeSignature, scales = list(trimmed), None, tensor.quantization
    if scales and scales.scale is not None and len(scales.scale) > 1:
        count = trimmed[scales.quantizedDimension if len(trimmed) > 1 else 0]
        scales.scale = scales.scale[:count]
        scales.zeroPoint = None if scales.zeroPoint is None else scales.zeroPoint[:count]
    return data
