"""The `tflite` backend: each job becomes a `.tflite` model, which the real interpreter runs."""

from harness.backends.tflite.backend import TFLiteBackend

__all__ = ["TFLiteBackend"]
