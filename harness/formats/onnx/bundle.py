"""A case in ONNX's standard test layout: `model.onnx`, and a folder of tensors for each set of inputs."""

from harness.formats.onnx.model import NotExported
from harness.formats.onnx.protos import tensor_bytes
from harness.formats.onnx.writer import lower
from harness.ir import Case


def bundle(case: Case, substitute_types: bool) -> dict[str, bytes]:
    """Each file's content, by its path. No type is ever substituted. Raises `NotExported`."""
    files: dict[str, bytes] = {}
    for number, each in enumerate(case.each_set()):
        lowered = lower(each.graphs)
        if files.setdefault("model.onnx", lowered.model.content) != lowered.model.content:
            raise NotExported("its input sets differ in a parameter that is written into the model")
        folder = f"test_data_set_{number}"
        for position, (name, values) in enumerate(lowered.model.inputs.items()):
            files[f"{folder}/input_{position}.pb"] = tensor_bytes(values, name)
        for position, (name, output) in enumerate(zip(lowered.output_names, each.outputs, strict=True)):
            if not output.ignored and not case.multinomial_tolerance:
                files[f"{folder}/output_{position}.pb"] = tensor_bytes(output.array(), name)
    return files
