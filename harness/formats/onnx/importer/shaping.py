"""Operators that change a shape, and move no element."""

from harness.formats.onnx.importer.context import ImportContext, Value
from harness.formats.onnx.importer.registry import imports


@imports("Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", parameters=[1], quantized=True)
def reshape(s: ImportContext) -> Value:
    return s.emit("RESHAPE", s.input(0), s.out.shape)
