"""Finds the Python package that has TFLite's interpreter, and runs models in it."""

import importlib
import importlib.util
from collections.abc import Sequence

import numpy as np

from harness.errors import DeviceError
from harness.formats.tflite.model import Subgraph
from harness.ir import Array

# In order of preference, each with what makes it work.
_REMEDIES = {
    "ai_edge_litert": "pip install --force-reinstall ai-edge-litert",
    "tflite_runtime": 'pip install "numpy<2" tflite (or use its successor: pip install ai-edge-litert)',
}


class TFLiteError(Exception):
    """The interpreter returned an error. The message is its own."""


def find_package() -> str:
    """The name of the package to use. Raises `DeviceError` if there is none."""
    for package in _REMEDIES:
        if importlib.util.find_spec(package):
            return package
    raise DeviceError("TFLite is not installed; run: pip install ai-edge-litert")


def unusable(package: str, cause: object) -> DeviceError:
    return DeviceError(f"{package} is installed, but cannot be used ({cause}); run: {_REMEDIES[package]}")


class Session:
    """One model, prepared on the built-in kernels with one thread. Raises `TFLiteError`."""

    def __init__(self, package: str, content: bytes) -> None:
        module = importlib.import_module(f"{package}.interpreter")
        # By default XNNPACK would quietly take every operator that it can.
        resolver = module.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
        try:
            self._interpreter = module.Interpreter(
                model_content=content, num_threads=1, experimental_op_resolver_type=resolver
            )
            self._interpreter.allocate_tensors()
        except (RuntimeError, ValueError) as error:
            raise _reworded(error) from None

    def run(self, main: Subgraph, inputs: Sequence[Array]) -> tuple[Array, ...]:
        """The outputs, in the shapes that the interpreter gave them."""
        try:
            for index, values in zip(main.inputs, inputs, strict=True):
                self._interpreter.set_tensor(index, values)
            self._interpreter.invoke()
            return tuple(map(self._output, main.outputs))
        except (RuntimeError, ValueError) as error:
            raise _reworded(error) from None

    def _output(self, index: int) -> Array:
        try:
            return np.asarray(self._interpreter.get_tensor(index))
        except ValueError:
            # It cannot read a tensor that came out empty at run time.
            for output in self._interpreter.get_output_details():
                if output["index"] == index and 0 in output["shape"]:
                    return np.empty(output["shape"], output["dtype"])
            raise


def _reworded(error: Exception) -> TFLiteError:
    return TFLiteError(" ".join(str(error).split()) or "it gave no reason")
