"""Reads ONNX files. Each module but `entry` imports the package `onnx`, which is an extra."""
