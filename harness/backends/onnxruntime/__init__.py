"""The `onnxruntime` backend: each job becomes an ONNX model, which one execution provider must run whole."""

from harness.backends.onnxruntime.backend import OnnxRuntimeBackend

__all__ = ["OnnxRuntimeBackend"]
