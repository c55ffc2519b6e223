"""Operators that collapse an axis, or normalise along one."""

from harness.formats.tflite.raising import raising, raising_as
from harness.formats.tflite.raising.common import activation, moved, reshaped
from harness.formats.tflite.site import NoCounterpart, Site, Value, integers
from harness.ir.attributes import Activation


def _axes(s: Site) -> Value:
    return reshaped(s, s.input(1), (s.input(1).type.size,))


@raising("MEAN", arithmetic=True)
def mean(s: Site) -> Value:
    return s.emit("MEAN", [s.input(0), _axes(s), int(s.flag("KeepDims"))])


@raising_as(
    "REDUCE_PROD", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_ALL", "REDUCE_ANY", SUM="REDUCE_SUM", arithmetic=True
)
def reduce(operation: str, s: Site) -> Value:
    return s.emit(operation, [s.input(0), _axes(s), s.flag("KeepDims")])


@raising_as(ARG_MAX="ARGMAX", ARG_MIN="ARGMIN")
def arg_extremum(operation: str, s: Site) -> Value:
    return s.emit(operation, [s.input(0), *s.numbers(1, 1)])


@raising("TOPK_V2")
def top_k(s: Site) -> list[Value]:
    """Of equal values TFLite puts the earlier first and NNAPI the later, so the input is reversed."""
    x = s.input(0)
    backward = s.helper("REVERSE", [x, integers([x.rank - 1])], x.type)
    values, indices = s.emit_many("TOPK_V2", [backward, *s.numbers(1, 1)], s.outputs)
    return [values, s.helper("SUB", [integers([x.shape[-1] - 1]), indices, Activation.NONE], indices.type)]


@raising("SOFTMAX", arithmetic=True)
def softmax(s: Site) -> Value:
    return s.emit("SOFTMAX", [s.input(0), s.real("Beta")])


@raising("LOG_SOFTMAX", arithmetic=True)
def log_softmax(s: Site) -> Value:
    return s.emit("LOG_SOFTMAX", [s.input(0), 1.0, -1])


@raising("L2_NORMALIZATION", arithmetic=True)
def l2_normalization(s: Site) -> Value:
    if activation(s):
        raise NoCounterpart("it has a fused activation, which TFLite's own kernel refuses")
    return s.emit("L2_NORMALIZATION", [s.input(0)])


@raising("LOCAL_RESPONSE_NORMALIZATION")
def local_response_normalization(s: Site) -> Value:
    terms = map(s.real, ("Bias", "Alpha", "Beta"))
    return moved(s, "LOCAL_RESPONSE_NORMALIZATION", s.input(0), s.integer("Radius"), *terms)
