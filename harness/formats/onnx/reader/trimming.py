"""Shortens the axes of a model's tensors, and leaves its nodes and their attributes as they are."""

from onnx import numpy_helper

from harness.formats.onnx.reader.file import parse_model
from harness.formats.trimming import Trim


def trim(content: bytes, how: Trim) -> bytes:
    """For a model that `cut` wrote."""
    model = parse_model(content)
    for tensor in model.graph.initializer:
        tensor.CopyFrom(numpy_helper.from_array(how.constant(numpy_helper.to_array(tensor)), tensor.name))
    for each in (*model.graph.input, *model.graph.output):
        for extent in each.type.tensor_type.shape.dim:
            (extent.dim_value,) = how.shape((extent.dim_value,))
    return bytes(model.SerializeToString(deterministic=True))
