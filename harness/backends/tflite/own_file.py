"""Jobs that bring their own `.tflite` file, which runs unchanged in place of their graphs."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from harness.errors import InputError
from harness.formats.tflite import Inexpressible, Lowered
from harness.formats.tflite.elements import element_of, from_ir, to_ir
from harness.formats.tflite.importer.detection import DETECTION
from harness.formats.tflite.model import FlatModel, Subgraph
from harness.formats.tflite.parser import parse
from harness.ir import Array, Graph

_parse = lru_cache(maxsize=1)(parse)


def from_file(content: bytes, graph: Graph) -> Lowered:
    """The file, to be fed the graph's inputs. Raises `Inexpressible`."""
    try:
        main = _parse(content)
    except InputError as error:
        raise Inexpressible(f"it cannot read the model's file: {error}") from None
    if (len(main.inputs), len(main.outputs)) != (len(graph.inputs), len(graph.outputs)):
        raise Inexpressible("the model's file has other inputs or outputs than its graph")
    for slot in (main.slots[i] for i in main.inputs + main.outputs):
        if not element_of(slot.element).dtype or slot.element == "INT4":
            raise Inexpressible(f'it cannot pass "{slot.name}", which has the type {slot.element}')
    inputs = []
    for slot, operand in zip(
        (main.slots[i] for i in main.inputs), (graph.operands[i] for i in graph.inputs), strict=True
    ):
        if (values := operand.array()).size != slot.type.size:
            raise Inexpressible(f'the model\'s file takes {slot.type} as "{slot.name}", not {operand.type}')
        inputs.append(from_ir(values.reshape(slot.type.shape), element_of(slot.element).dtype))
    return Lowered(FlatModel([main]), tuple(inputs), "", content)


def as_declared(main: Subgraph, outputs: Sequence[Array]) -> tuple[Array, ...]:
    """Outputs as the graph has them, where the file's differ only in form."""
    slots = (main.slots[i] for i in main.outputs)
    arrays = (
        to_ir(array, slot.type.kind) if array.dtype == element_of(slot.element).dtype else array
        for slot, array in zip(slots, outputs, strict=True)
    )
    return without_leftovers(main, main.outputs, [array.reshape(array.shape or 1) for array in arrays])


def without_leftovers(main: Subgraph, tensors: Sequence[int], arrays: Sequence[Array]) -> tuple[Array, ...]:
    """TFLite's detection operator never writes the slots beyond its count. They become 0, as in NNAPI."""
    found = dict(zip(tensors, arrays, strict=True))
    for node in main.nodes:
        if (
            node.operator != DETECTION
            or not node.options
            or not node.outputs
            or node.outputs[-1] not in found
        ):
            continue
        *lists, count = node.outputs
        most = node.options.fields.get("max_detections")
        for index in (i for i in lists if i in found and found[i].ndim > 1):
            # A box can have a slot for each of several classes.
            boxes = np.arange(slots := found[index].shape[1]) * np.asarray(most or slots) // slots
            found[index] = found[index].copy()
            found[index][:, boxes >= found[count].max(initial=0)] = 0
    return tuple(found[index] for index in tensors)
