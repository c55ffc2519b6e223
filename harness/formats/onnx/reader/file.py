"""Parses a model's file, and brings its external data in."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path, PureWindowsPath

from google.protobuf.message import DecodeError
from onnx import GraphProto, ModelProto, NodeProto, TensorProto

from harness import limits
from harness.errors import InputError
from harness.files import read_bytes

_LFS_POINTER = b"version https://git-lfs"


def parse_model(content: bytes) -> ModelProto:
    """Raises `InputError`."""
    if content.startswith(_LFS_POINTER):
        raise InputError("it is a Git LFS pointer and not the model; run `git lfs pull`")
    try:
        model = ModelProto.FromString(content)
    except (DecodeError, UnicodeDecodeError):
        raise InputError("it is not an ONNX model, or it is damaged or cut short") from None
    if not model.HasField("graph") or not model.opset_import:
        raise InputError("it is not an ONNX model, or it is cut short: it lacks a graph or an opset")
    return model


def load_model(path: Path) -> tuple[ModelProto, bytes]:
    """The model, and bytes of it that need no other file. Raises `InputError`."""
    model = parse_model(content := read_bytes(path, limits.MODEL_BYTES))
    room = limits.MODEL_BYTES - len(content)
    external = external_tensors(model)
    for tensor in external:
        tensor.raw_data = data = _read_external(path, tensor, room)
        room -= len(data)
        tensor.ClearField("external_data")
        tensor.ClearField("data_location")
    return model, model.SerializeToString(deterministic=True) if external else content


def external_files(path: Path) -> list[Path]:
    """Raises `InputError`."""
    content = read_bytes(path, limits.MODEL_BYTES)
    tensors = external_tensors(parse_model(content)) if b"location" in content else []
    return sorted({_place(path, tensor) for tensor in tensors})


def subgraphs(node: NodeProto) -> Iterator[GraphProto]:
    for attribute in node.attribute:
        if attribute.HasField("g"):
            yield attribute.g
        yield from attribute.graphs


def nested(nodes: Iterable[NodeProto], depth: int = 0) -> Iterator[NodeProto]:
    """These nodes, and those of the graphs within them. Raises `InputError`."""
    if depth > limits.SUBGRAPH_DEPTH:
        raise InputError(f"its subgraphs nest deeper than the limit of {limits.SUBGRAPH_DEPTH}")
    for node in nodes:
        yield node
        for graph in subgraphs(node):
            yield from nested(graph.node, depth + 1)


def every_node(model: ModelProto) -> Iterator[NodeProto]:
    for owner in (model.graph, *model.functions):
        yield from nested(owner.node)


def external_tensors(model: ModelProto) -> list[TensorProto]:
    """Wherever they are: one that stayed would be read by ONNX Runtime, from the current folder."""
    nodes = list(every_node(model))
    attributes = [each for node in nodes for each in node.attribute]
    attributes += (each for function in model.functions for each in function.attribute_proto)
    graphs = [model.graph, *(graph for node in nodes for graph in subgraphs(node))]
    sparse = [each for graph in graphs for each in graph.sparse_initializer]
    sparse += (each for owner in attributes for each in (owner.sparse_tensor, *owner.sparse_tensors))
    tensors = [each for graph in graphs for each in graph.initializer]
    tensors += (each for owner in attributes for each in (owner.t, *owner.tensors))
    tensors += (part for each in sparse for part in (each.values, each.indices))
    return [each for each in tensors if each.data_location == TensorProto.EXTERNAL]


def _place(model: Path, tensor: TensorProto) -> Path:
    location = next((each.value for each in tensor.external_data if each.key == "location"), "")
    if not (isinstance(location, str) and location and location.isprintable()):
        raise InputError(f'"{tensor.name}" has external data, but names no file for it')
    written = PureWindowsPath(location)  # which takes both kinds of slash
    found = Path(os.path.realpath(model.parent / location))
    # A hub's cache links the model and its data into one folder of blobs, which is then the model's own.
    homes = Path(os.path.realpath(model.parent)), Path(os.path.realpath(model)).parent
    if (
        written.anchor
        or ".." in written.parts
        or not (found.is_relative_to(homes[0]) or found.parent in homes)
    ):
        raise InputError(
            f'"{tensor.name}" has its data in "{location}", and external data is read only from '
            "the model's own folder: by no absolute path, no .. and no link that leads out"
        )
    return found


def _read_external(model: Path, tensor: TensorProto, room: int) -> bytes:
    place, fields = _place(model, tensor), {each.key: each.value for each in tensor.external_data}
    where = f'"{tensor.name}" has its data in "{fields["location"]}"'
    if not os.path.isfile(place):  # noqa: PTH113 (Path's own raises for an overlong path)
        raise InputError(f"{where}, which is not a file beside the model; copy it there")
    try:
        with place.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            offset = int(fields.get("offset", 0))
            length = int(fields.get("length", size - offset))
            if min(offset, length) < 0 or offset + length > size:
                raise InputError(f"{where} at bytes {offset} to {offset + length}, but that file has {size}")
            if length > room:
                raise InputError(f"with its data it is over the limit of {limits.in_mib(limits.MODEL_BYTES)}")
            file.seek(offset)
            return file.read(length)
    except ValueError:
        raise InputError(f"{where}, at an offset or length that is not a number") from None
    except OSError as error:
        raise InputError(f"{where}, which cannot be read: {error.strerror}") from None
