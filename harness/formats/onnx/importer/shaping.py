"""Operators that change a shape or fill one. The shape of the result says most of what they do."""

from harness.formats.onnx.importer.common import counting, reshaped
from harness.formats.onnx.importer.context import ImportContext, Results, Value, plain, require
from harness.formats.onnx.importer.registry import imports
from harness.ir.signature import BOOL8


@imports("Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", parameters=[1], quantized=True)
def reshape(s: ImportContext) -> Value:
    return s.emit("RESHAPE", s.input(0), s.out.shape)


@imports("Dropout", parameters=[1, 2], quantized=True)
def dropout(s: ImportContext) -> Results:
    require(not s.real("training_mode", at=2) or not s.real("ratio", 0.5, at=1), "its result is random")
    kept = reshape(s)
    if s.output(1) is None or s.opset < 12:  # until then the mask meant nothing outside training
        return kept
    return kept, s.helper("BROADCAST_TO", s.constant(plain(BOOL8), True), s.out.shape)


@imports("Expand", parameters=[1], quantized=True)
def expand(s: ImportContext) -> Value:
    x, shape = s.input(0), s.out.shape
    if not (x.size and shape):
        return s.emit("BROADCAST_TO", x, shape)
    x = reshaped(x, *[1] * (len(shape) - x.rank), *x.shape)
    return s.emit("TILE", x, [full if own == 1 else 1 for own, full in zip(x.shape, shape, strict=True)])


@imports("ConstantOfShape", parameters=[0])
def constant_of_shape(s: ImportContext) -> Value:
    from onnx import TensorProto, numpy_helper

    given = s.attribute("value", "TENSOR")
    require(given is None or given.data_location != TensorProto.EXTERNAL, "its value is in another file")
    value = 0 if given is None else numpy_helper.to_array(given).reshape(())
    return s.emit("BROADCAST_TO", s.constant(s.out, value), s.integers("shape", at=0))


@imports("Range", parameters=[0, 1, 2])
def arange(s: ImportContext) -> Value:
    s.widen()
    start, step = s.input(0), s.input(2)
    return counting(s, start.kind, s.out.size) * step + start
