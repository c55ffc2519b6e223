"""Jobs that bring their own ONNX model, which runs unchanged in place of their graphs."""

from collections import Counter
from functools import lru_cache

from harness.errors import InputError
from harness.formats.onnx.model import NotExported
from harness.formats.registry import ExportedModel
from harness.ir import Graph


@lru_cache(maxsize=1)
def _ends(content: bytes) -> tuple[dict[str, list[str]], list[str]]:
    """The inputs that must be fed, each with the names of its extents, and the outputs."""
    from harness.formats.onnx.reader.file import external_tensors, parse_model

    try:
        if external_tensors(model := parse_model(content)):  # a case file may come from anyone
            raise InputError("it has external data")
    except InputError as error:
        raise NotExported(f"it cannot read the model's file: {error}") from None
    graph = model.graph
    stored = {each.name for each in graph.initializer} | {
        each.values.name for each in graph.sparse_initializer
    }
    fed = (each for each in graph.input if each.name not in stored)
    inputs = {each.name: [x.dim_param for x in each.type.tensor_type.shape.dim] for each in fed}
    return inputs, [each.name for each in graph.output]


def output_names(content: bytes) -> list[str]:
    return _ends(content)[1]


def symbolic_extents(model: ExportedModel) -> list[tuple[str, int]]:
    """Each name that the file gives an input's extent, if it stands for one number in these inputs."""
    declared = _ends(model.content)[0]
    pairs = {pair for name, x in model.inputs.items() for pair in zip(declared[name], x.shape, strict=False)}
    uses = Counter(name for name, _ in pairs)
    return sorted((name, extent) for name, extent in pairs if name and uses[name] == 1)


def from_file(content: bytes, graph: Graph) -> ExportedModel:
    """The file, to be fed the graph's inputs. Raises `NotExported`."""
    inputs, outputs = _ends(content)
    if (len(inputs), len(outputs)) != (len(graph.inputs), len(graph.outputs)):
        raise NotExported("the model's file has other inputs or outputs than its graph")
    return ExportedModel(
        content, {name: graph.operands[i].array() for name, i in zip(inputs, graph.inputs, strict=True)}
    )
