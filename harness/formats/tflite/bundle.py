"""A case as files that need nothing of the harness: a model, its inputs and its expected outputs."""

import io
import json

import numpy as np

from harness.formats.tflite.flatbuffer import serialize
from harness.formats.tflite.writer import lower
from harness.ir import Array, Case, Operand

FORMAT = "npu-harness-tflite"
FORMAT_VERSION = 1


def bundle(case: Case, *, substitute_types: bool) -> dict[str, bytes]:
    """Each file's content, by its name. Raises `Inexpressible`."""
    lowered = lower(case.graphs, substitute_types=substitute_types)
    files = {"model.tflite": serialize(lowered.model)}

    def entry(file: str, name: str, values: Array | None) -> dict[str, str | None]:
        if values is not None:
            files[file] = _npy(values)
        return {"name": name, "file": None if values is None else file}

    main = lowered.model.subgraphs[0]
    fed = zip(main.inputs, lowered.inputs, strict=True)
    manifest = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "case": case.name,
        "relaxed": case.relaxed,
        "computed_as": lowered.computed_as,
        "helper_operations": lowered.model.helper_operations,
        "inputs": [entry(f"input{i}.npy", main.slots[slot].name, x) for i, (slot, x) in enumerate(fed)],
        "outputs": [entry(f"output{i}.npy", x.name, _expected(case, x)) for i, x in enumerate(case.outputs)],
    }
    return files | {"case.json": json.dumps(manifest, indent=2).encode() + b"\n"}


def _expected(case: Case, output: Operand) -> Array | None:
    """None for an output that is ignored, or that is a random sample."""
    return None if output.ignored or case.multinomial_tolerance else output.array()


def _npy(values: Array) -> bytes:
    stream = io.BytesIO()
    np.save(stream, values, allow_pickle=False)
    return stream.getvalue()
