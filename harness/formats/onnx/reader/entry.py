"""What the registry calls before it is known that `onnx` is installed."""

from pathlib import Path

from harness.errors import DeviceError, InputError
from harness.formats.registry import ReadOptions
from harness.imports import require_extra
from harness.ir.network import Network


def require_onnx() -> None:
    try:
        require_extra("onnx", "onnx", "onnxruntime")
    except DeviceError as error:
        raise InputError(f"cannot read an ONNX model: {error}") from None


def read_file(path: Path, options: ReadOptions) -> tuple[Network, bytes]:
    require_onnx()
    from harness.formats.onnx.reader.file import load_model
    from harness.formats.onnx.reader.network import read_model

    return read_model(*load_model(path), options)
