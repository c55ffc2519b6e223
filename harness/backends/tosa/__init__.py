"""The `tosa` backend: Arm's converter turns a `.tflite` model into TOSA, which its reference model runs."""

from harness.backends.tosa.backend import TosaBackend

__all__ = ["TosaBackend"]
