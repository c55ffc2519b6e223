"""The `onnxruntime` backend: each job becomes an ONNX model, which one execution provider must run whole."""

from harness.backends.base import Backend
from harness.backends.onnxruntime.backend import RUNNER_KEYS, OnnxRuntimeBackend
from harness.devices.config import DeviceEntry
from harness.devices.transport import transport_key

__all__ = ["OnnxRuntimeBackend", "backend_for"]


def backend_for(entry: DeviceEntry) -> Backend:
    """The C library in the runner if the entry names a device or libraries, and else the Python package."""
    if transport_key(entry.options) or any(key in entry.options for key in RUNNER_KEYS):
        from harness.backends.onnxruntime.engine import OnnxRuntimeRunnerBackend

        return OnnxRuntimeRunnerBackend(entry)
    return OnnxRuntimeBackend(entry)
