"""Loads ONNX Runtime, and passes it arrays of types that its Python API has no NumPy type for."""

import ctypes
import importlib
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

_NARROW = ("tensor(bfloat16)", "tensor(int4)")


def disable_telemetry() -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it is read when the library loads


def import_onnxruntime() -> Any:
    disable_telemetry()
    ort: Any = importlib.import_module("onnxruntime")
    ort.disable_telemetry_events()
    return ort


def run_session(session: Any, inputs: Mapping[str, Any]) -> list[Any]:
    if all(each.type not in _NARROW for each in (*session.get_inputs(), *session.get_outputs())):
        return list(session.run(None, dict(inputs)))
    from onnx import numpy_helper

    make = import_onnxruntime().OrtValue.ortvalue_from_shape_and_type
    values = {}
    for name, array in inputs.items():
        tensor = numpy_helper.from_array(np.asarray(array))  # which packs int4 as ONNX Runtime has it
        values[name] = value = make(array.shape, tensor.data_type)
        ctypes.memmove(
            value.data_ptr(), tensor.raw_data, min(len(tensor.raw_data), value.tensor_size_in_bytes())
        )
    outputs = []
    for value in session.run_with_ort_values(None, values):
        data = ctypes.string_at(value.data_ptr(), size) if (size := value.tensor_size_in_bytes()) else b""
        outputs.append(from_raw(value.element_type(), value.shape(), data))
    return outputs


def from_raw(data_type: int, shape: Sequence[int], data: bytes) -> Any:
    """The array that ONNX Runtime holds as these bytes."""
    from onnx import TensorProto, numpy_helper

    return numpy_helper.to_array(TensorProto(dims=shape, data_type=data_type, raw_data=data))
