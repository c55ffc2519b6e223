"""Cases as ONNX models. Only `protos` and `opsets` use the `onnx` package, and only when called."""
