"""A model layer by layer: MiniLM beside Polygraphy, and a long chain of layers beside a tenth of it."""

import os
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from benchmarks.commands import Cost, cost_of, cost_on, median
from benchmarks.rows import Measured, Row, Settings, Skipped, at_most

_MINILM, _CHAIN = "MiniLM layer by layer on `onnxruntime`", "10 times the layers"
_INPUTS, _TOKENS = ("input_ids", "attention_mask", "token_type_ids"), 32
_LAYERS, _WIDTH, _ROWS = 300, 64, 1024


def measure(settings: Settings) -> Iterator[Row]:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    for row, name, measured in (("minilm", _MINILM, _minilm), ("layers", _CHAIN, _chains)):
        if settings.wants(row) and not find_spec("onnxruntime"):
            yield Skipped(name, 'install the extra: pip install ".[onnx]"')
        elif settings.wants(row):
            yield from measured(settings)


def _minilm(settings: Settings) -> Iterator[Row]:
    polygraphy = settings.peer_python.with_name("polygraphy")
    if not (settings.minilm and polygraphy.is_file()):
        yield Skipped(_MINILM, "give --minilm its ONNX file, and --peer-python a Python that has polygraphy")
        return
    command: list[str | Path] = [
        settings.peer_python,
        polygraphy,
        "run",
        settings.minilm,
        "--onnxrt",
        "--onnxrt",
    ]
    command += ["--onnx-outputs", "mark", "all", "--input-shapes", *(f"{x}:[1,{_TOKENS}]" for x in _INPUTS)]
    shape = f"--input-shape={_INPUTS[0]}=1,{_TOKENS}"
    rounds = [
        (_ours(settings, settings.minilm, shape), cost_of(command, settings.scratch))
        for _ in range(1 + settings.repeats)
    ]
    ours, peer = (median(costs[1:]) for costs in zip(*rounds, strict=True))  # the first compiles modules
    yield Measured(f"{_MINILM}, time", ours.seconds, peer.seconds, "s", "Polygraphy", at_most(0.7))
    yield Measured(
        f"{_MINILM}, largest process", ours.peak_mib, peer.peak_mib, "MiB", "Polygraphy", at_most(1)
    )


def _chains(settings: Settings) -> Iterator[Row]:
    short, long = (_chain(settings.scratch, count) for count in (_LAYERS, 10 * _LAYERS))
    rounds = [(_ours(settings, long), _ours(settings, short)) for _ in range(settings.repeats)]
    ours, peer = map(median, zip(*rounds, strict=True))
    beside = f"{_LAYERS} layers"
    yield Measured(f"{_CHAIN}, time", ours.seconds, peer.seconds, "s", beside, at_most(11))
    yield Measured(f"{_CHAIN}, largest process", ours.peak_mib, peer.peak_mib, "MiB", beside, at_most(1.5))


def _chain(folder: Path, count: int) -> Path:
    """Its activations take 256 KiB a layer, and its weights next to nothing."""
    import onnx
    from onnx import helper, numpy_helper

    rotation, _ = np.linalg.qr(np.random.RandomState(0).standard_normal((_WIDTH, _WIDTH)))
    steps = [("MatMul", ["w"]), ("Tanh", []), ("Add", ["t0"])] * (count // 3)
    nodes = [helper.make_node(op, [f"t{at}", *more], [f"t{at + 1}"]) for at, (op, more) in enumerate(steps)]
    x, y = (
        helper.make_tensor_value_info(f"t{at}", onnx.TensorProto.FLOAT, [_ROWS, _WIDTH]) for at in (0, count)
    )
    weights = numpy_helper.from_array((rotation / 2).astype(np.float32), "w")
    graph = helper.make_graph(nodes, "chain", [x], [y], [weights])
    path = folder / f"chain{count}.onnx"
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10), path)
    return path


def _ours(settings: Settings, model: Path, *flags: str) -> Cost:
    return cost_on("onnxruntime", settings.scratch, model, *flags)
