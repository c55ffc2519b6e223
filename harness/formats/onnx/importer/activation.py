"""Activation functions."""

from harness.formats.onnx.importer.context import ImportContext, Value
from harness.formats.onnx.importer.registry import imports_as


@imports_as(
    {"Relu": "RELU", "Sigmoid": "LOGISTIC", "Tanh": "TANH", "HardSwish": "HARD_SWISH"}, quantized=True
)
def activation(operation: str, s: ImportContext) -> Value:
    return s.emit(operation, s.input(0), out=s.out)
