"""A case in ONNX's standard test layout: `model.onnx`, and a folder of tensors for each set of inputs."""

import contextlib
import json

from harness.errors import DeviceError
from harness.formats.onnx.model import NotExported
from harness.formats.onnx.own_file import from_file, output_names
from harness.formats.onnx.protos import tensor_bytes
from harness.formats.onnx.writer import lower
from harness.imports import require_extra
from harness.ir import Array, Case, Operand, Shape


def bundle(case: Case, substitute_types: bool) -> dict[str, bytes]:
    """Each file's content, by its path. No type is ever substituted. Raises `NotExported`."""
    try:
        require_extra("onnx", "onnx")
    except DeviceError as error:
        raise DeviceError(f"cannot write an ONNX model: {error}") from None
    if case.file and case.file.format == "onnx":
        return _own_files(case, case.file.content)
    # The layout has no way to ignore an output, so the model goes without those.
    ignored = [position for position, output in enumerate(case.outputs) if output.ignored]
    has_answers = len(ignored) < len(case.outputs) and not case.multinomial_tolerance
    files: dict[str, bytes] = {}
    for number, each in enumerate(case.each_set()):
        lowered = lower(each.graphs, ignored if has_answers else ())
        if files.setdefault("model.onnx", lowered.model.content) != lowered.model.content:
            raise NotExported("its input sets differ in a parameter that is written into the model")
        folder = f"test_data_set_{number}"
        for position, (name, values) in enumerate(lowered.model.inputs.items()):
            files[f"{folder}/input_{position}.pb"] = tensor_bytes(values, name)
        judged = (output for output in each.outputs if has_answers and not output.ignored)
        for position, (output, (name, shape)) in enumerate(
            zip(judged, lowered.outputs.items(), strict=False)
        ):
            files[f"{folder}/output_{position}.pb"] = tensor_bytes(_expected(output, shape), name)
    return files


def _own_files(case: Case, content: bytes) -> dict[str, bytes]:
    files = {"model.onnx": content}
    for number, each in enumerate(case.each_set()):
        inputs = from_file(content, each.graphs[0]).inputs
        outputs = dict(zip(output_names(content), (y.array() for y in each.outputs), strict=True))
        for side, tensors in (("input", inputs), ("output", outputs)):
            for position, (name, values) in enumerate(tensors.items()):
                files[f"test_data_set_{number}/{side}_{position}.pb"] = tensor_bytes(values, name)
    if case.tolerance:
        files["data.json"] = (
            json.dumps(dict(zip(("atol", "rtol"), case.tolerance, strict=True))).encode() + b"\n"
        )
    return files


def _expected(output: Operand, shape: Shape) -> Array:
    """Values whose rank the case leaves open take the model's shape, if they fit it."""
    values = output.array()
    if output.type.has_rank:
        return values
    with contextlib.suppress(ValueError):
        return values.reshape([extent or -1 for extent in shape] if values.size else shape)
    return values
