"""The `tflite` backend: each job becomes a `.tflite` model, which the real interpreter runs."""

from harness.backends.base import Backend
from harness.backends.tflite.backend import TFLiteBackend
from harness.devices.config import DeviceEntry
from harness.devices.transport import transport_key

__all__ = ["TFLiteBackend", "backend_for"]


def backend_for(entry: DeviceEntry) -> Backend:
    """TFLite's C library in the runner if the entry names a library or a phone, and else a Python package."""
    if "library" in entry.options or transport_key(entry.options):
        from harness.backends.tflite.engine import TFLiteRunnerBackend

        return TFLiteRunnerBackend(entry)
    return TFLiteBackend(entry)
