"""A case as files that need nothing of the harness: a model, its inputs and its expected outputs."""

import io
import json
from collections.abc import Sequence

import numpy as np

from harness.formats.tflite.elements import element_of, from_ir
from harness.formats.tflite.flatbuffer import serialize
from harness.formats.tflite.model import FlatTensor
from harness.formats.tflite.parser import parse
from harness.formats.tflite.writer import lower
from harness.ir import Array, Case, Operand

FORMAT = "npu-harness-tflite"
FORMAT_VERSION = 1


def bundle(case: Case, substitute_types: bool) -> dict[str, bytes]:
    """Each file's content, by its name. A model's case keeps its own file. Raises `Inexpressible`."""
    if case.tflite:
        own, graph = parse(case.tflite), case.graphs[0]
        given = zip((graph.operands[i] for i in graph.inputs), own.inputs, strict=False)
        fed = [(x.name, _as_in_file(x.array(), own.slots[i])) for x, i in given]
        slots = [own.slots[i] for i in own.outputs]
        return _files(case, case.tflite, fed, "", (), slots)
    lowered = lower(case.graphs, substitute_types=substitute_types)
    main = lowered.model.subgraphs[0]
    fed = [(main.slots[slot].name, x) for slot, x in zip(main.inputs, lowered.inputs, strict=True)]
    return _files(case, serialize(lowered.model), fed, lowered.computed_as, lowered.model.helper_operations)


def _files(
    case: Case,
    model: bytes,
    fed: Sequence[tuple[str, Array]],
    computed_as: str,
    helpers: Sequence[str],
    slots: Sequence[FlatTensor] = (),
) -> dict[str, bytes]:
    files = {"model.tflite": model}

    expected = [_expected(case, output) for output in case.outputs]
    for position, (values, slot) in enumerate(zip(expected, slots, strict=False)):
        expected[position] = None if values is None else _as_in_file(values, slot)

    def entry(file: str, name: str, values: Array | None) -> dict[str, str | None]:
        if values is not None:
            files[file] = _npy(values)
        return {"name": name, "file": None if values is None else file}

    manifest = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "case": case.name,
        "relaxed": case.relaxed,
        "computed_as": computed_as,
        "helper_operations": helpers,
        "inputs": [entry(f"input{i}.npy", name, x) for i, (name, x) in enumerate(fed)],
        "outputs": [entry(f"output{i}.npy", x.name, expected[i]) for i, x in enumerate(case.outputs)],
    }
    return files | {"case.json": json.dumps(manifest, indent=2).encode() + b"\n"}


def _expected(case: Case, output: Operand) -> Array | None:
    """None for an output that is ignored, or that is a random sample."""
    return None if output.ignored or case.multinomial_tolerance else output.array()


def _as_in_file(values: Array, slot: FlatTensor) -> Array:
    """The graph has int32 for the file's int64, and the shape [1] for its scalars."""
    is_scalar = not slot.type.shape and values.size == 1
    return from_ir(
        values.reshape(()) if is_scalar else values, element_of(slot.element).dtype or values.dtype.str
    )


def _npy(values: Array) -> bytes:
    stream = io.BytesIO()
    np.save(stream, values, allow_pickle=False)
    return stream.getvalue()
