"""A file's signatures, and the file with one of them as its main subgraph, in the shapes asked for."""

import struct
from pathlib import Path

from harness import limits
from harness.files import read_bytes
from harness.formats.input_shapes import OpenShape, settle_shapes
from harness.formats.registry import ReadOptions
from harness.formats.tflite.flatbuffer import schema
from harness.formats.tflite.parser import Table, parse, signatures

# Where the vtables have these fields.
_MODEL_SUBGRAPHS, _MODEL_SIGNATURES, _SIGNATURE_SUBGRAPH, _TENSOR_SHAPE = 8, 18, 12, 4


def signature_names(path: Path) -> list[str]:
    """The main subgraph comes first, and has an empty name if no signature is its. Raises `InputError`."""
    found = signatures(read_bytes(path, limits.MODEL_BYTES))
    names = sorted(found, key=lambda name: found[name] != 0)
    return names if 0 in found.values() else ["", *names]


def entry_point(content: bytes, options: ReadOptions) -> bytes:
    """It is patched in place, so every operator stays as the file has it. Raises `InputError`."""
    if subgraph := signatures(content).get(options.signature, 0):
        parse(content, subgraph=subgraph)  # so that the patch follows no offset that leads astray
        content = _with_main(content, subgraph)
    return _with_shapes(content, options) if options.shapes or options.arrays else content


def _with_main(content: bytes, subgraph: int) -> bytes:
    """The two subgraphs change places. Runtimes run the first, or that of the first signature."""
    model, patched = schema().Model.GetRootAs(content, 0), bytearray(content)
    _exchange(patched, model._tab.Vector(model._tab.Offset(_MODEL_SUBGRAPHS)), subgraph, model.Subgraphs)
    # A signature of subgraph 0 may lack the field, so all go but the one that is wanted.
    every = map(model.SignatureDefs, range(model.SignatureDefsLength()))
    position, table = next((i, each._tab) for i, each in enumerate(every) if each.SubgraphIndex() == subgraph)
    struct.pack_into("<I", patched, table.Pos + table.Offset(_SIGNATURE_SUBGRAPH), 0)
    listed = model._tab.Vector(model._tab.Offset(_MODEL_SIGNATURES))
    _exchange(patched, listed, position, model.SignatureDefs)
    struct.pack_into("<I", patched, listed - 4, 1)
    return bytes(patched)


def _exchange(patched: bytearray, vector: int, other: int, member: Table) -> None:
    for place, source in ((0, other), (other, 0)):
        struct.pack_into("<I", patched, vector + 4 * place, member(source)._tab.Pos - vector - 4 * place)


def _with_shapes(content: bytes, options: ReadOptions) -> bytes:
    graph, main = parse(content), schema().Model.GetRootAs(content, 0).Subgraphs(0)
    tensors, inputs = [main.Tensors(index) for index in graph.inputs], list[tuple[str, OpenShape]]()
    for index, tensor in zip(graph.inputs, tensors, strict=True):
        stored = [tensor.Shape(axis) for axis in range(tensor.ShapeLength())]
        has_signature = tensor.ShapeSignatureLength() == len(stored)
        given = [tensor.ShapeSignature(axis) if has_signature else x for axis, x in enumerate(stored)]
        inputs.append((graph.slots[index].name, tuple("" if extent == -1 else extent for extent in given)))
    stored_shapes = [graph.slots[index].type.shape for index in graph.inputs]
    # The first axis of an array counts samples, so only `--input-shape` changes the batch.
    arrays = [(name, (1, *shape[1:])) for name, shape in options.arrays]
    patched = bytearray(content)
    shapes = settle_shapes(inputs, options._replace(shapes={}, arrays=arrays), stored_shapes)
    # As in TFLite itself, any extent may be resized on request.
    resizable = [(name, ("",) * len(shape)) for name, shape in inputs]
    shapes = settle_shapes(resizable, options._replace(arrays=()), shapes)
    for tensor, before, shape in zip(tensors, stored_shapes, shapes, strict=True):
        if shape != before[: len(shape)]:
            start = tensor._tab.Vector(tensor._tab.Offset(_TENSOR_SHAPE))
            struct.pack_into(f"<{len(shape)}i", patched, start, *shape)
    return bytes(patched)
