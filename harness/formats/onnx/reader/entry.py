"""What can be called before it is known that `onnx` is installed."""

from collections.abc import Callable
from pathlib import Path

from harness.errors import DeviceError, InputError
from harness.formats.registry import ReadOptions
from harness.imports import require_extra
from harness.ir import Case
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


def read_folder(model: Path, progress: Callable[[], None]) -> tuple[list[Case], list[Path]]:
    """The cases of a test's folder, and the files beside its model that they came from."""
    try:
        require_onnx()
    except InputError as error:
        raise InputError(f"{model}: {error}") from None
    from harness.formats.onnx.reader.folder import folder_cases

    return folder_cases(model, progress)


def quantized_forms(case: Case) -> list[Case]:
    """Those of a case that `read_folder` gave."""
    require_onnx()
    from harness.formats.onnx.reader.wrapping import wrapped_forms

    return list(wrapped_forms(case))
