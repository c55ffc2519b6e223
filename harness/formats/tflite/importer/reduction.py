"""Operators that collapse an axis, or normalise along one."""

from harness.formats.tflite.import_context import ImportContext, NoCounterpart, Value, integers
from harness.formats.tflite.importer import imports, imports_as
from harness.formats.tflite.importer.common import activation, moved, reshaped
from harness.ir.attributes import Activation


def _axes(s: ImportContext) -> Value:
    return reshaped(s, s.input(1), (s.input(1).type.size,))


@imports("MEAN", arithmetic=True)
def mean(s: ImportContext) -> Value:
    return s.emit("MEAN", [s.input(0), _axes(s), int(s.flag("KeepDims"))])


@imports_as(
    "REDUCE_PROD", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_ALL", "REDUCE_ANY", SUM="REDUCE_SUM", arithmetic=True
)
def reduce(operation: str, s: ImportContext) -> Value:
    return s.emit(operation, [s.input(0), _axes(s), s.flag("KeepDims")])


@imports_as(ARG_MAX="ARGMAX", ARG_MIN="ARGMIN")
def arg_extremum(operation: str, s: ImportContext) -> Value:
    return s.emit(operation, [s.input(0), *s.numbers(1, 1)])


@imports("CUMSUM", arithmetic=True)
def cumsum(s: ImportContext) -> Value:
    return s.emit("CUMSUM", [s.input(0), *s.numbers(1, 1), s.flag("Exclusive"), s.flag("Reverse")])


@imports("TOPK_V2")
def top_k(s: ImportContext) -> list[Value]:
    """Of equal values TFLite puts the earlier first and NNAPI the later, so the input is reversed."""
    x = s.input(0)
    backward = s.helper("REVERSE", [x, integers([x.rank - 1])], x.type)
    values, indices = s.emit_many("TOPK_V2", [backward, *s.numbers(1, 1)], s.outputs)
    return [values, s.helper("SUB", [integers([x.shape[-1] - 1]), indices, Activation.NONE], indices.type)]


@imports("SOFTMAX", arithmetic=True)
def softmax(s: ImportContext) -> Value:
    return s.emit("SOFTMAX", [s.input(0), s.real("Beta")])


@imports("LOG_SOFTMAX", arithmetic=True)
def log_softmax(s: ImportContext) -> Value:
    return s.emit("LOG_SOFTMAX", [s.input(0), 1.0, -1])


@imports("L2_NORMALIZATION", arithmetic=True)
def l2_normalization(s: ImportContext) -> Value:
    if activation(s):
        raise NoCounterpart("it has a fused activation, which TFLite's own kernel refuses")
    return s.emit("L2_NORMALIZATION", [s.input(0)])


@imports("LOCAL_RESPONSE_NORMALIZATION")
def local_response_normalization(s: ImportContext) -> Value:
    terms = map(s.real, ("Bias", "Alpha", "Beta"))
    return moved(s, "LOCAL_RESPONSE_NORMALIZATION", s.input(0), s.integer("Radius"), *terms)
