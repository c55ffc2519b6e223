"""ONNX's own kernels: `onnx.reference`, and ONNX Runtime's CPU for what that lacks."""

import contextlib
import math
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, helper

from harness.formats.onnx.reader.file import every_node
from harness.formats.onnx.reader.graph import is_standard
from harness.formats.onnx.reader.tensors import shape_of
from harness.formats.onnx.runtime import import_onnxruntime, run_session

#: From the inputs by name to the outputs. It may raise anything.
Kernel = Callable[[Mapping[str, Any]], list[Any]]

_RANDOM = (
    "RandomNormal",
    "RandomNormalLike",
    "RandomUniform",
    "RandomUniformLike",
    "Bernoulli",
    "Multinomial",
)
# `onnx.reference` has a Python loop for each element of these, and takes minutes over a real model's.
_SLOW = (
    *("Conv", "ConvInteger", "QLinearConv", "ConvTranspose", "DeformConv", "Col2Im", "LRN", "Resize"),
    *("MaxPool", "AveragePool", "LpPool", "MaxUnpool", "GridSample", "RoiAlign", "NonMaxSuppression"),
    *("ScatterND", "ScatterElements", "GatherND", "Erf", "Gelu", "STFT"),
)
_MOST_SLOW_ELEMENTS = 4096


def draws_at_random(node: NodeProto, known: Mapping[str, Any]) -> bool:
    """A Dropout does so in training, unless its ratio is 0."""
    if not is_standard(node, "Dropout"):
        return is_standard(node, *_RANDOM)
    ratio, training = [*node.input, "", "", ""][1:3]
    return bool(training and np.any(known.get(training, True)) and np.any(known.get(ratio, 0.5)))


def on_reference(model: ModelProto) -> Kernel:
    from onnx.reference import ReferenceEvaluator

    sizes = [math.prod(shape_of(each.type) or ()) for each in (*model.graph.input, *model.graph.output)]
    sizes += (math.prod(each.dims) for each in model.graph.initializer)
    if max(sizes) > _MOST_SLOW_ELEMENTS and any(is_standard(node, *_SLOW) for node in every_node(model)):
        raise NotImplementedError("onnx.reference would take too long")
    evaluator = ReferenceEvaluator(_seeded(model))

    def run(inputs: Mapping[str, Any]) -> list[Any]:
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            return list(evaluator.run(None, dict(inputs)))

    return run


def on_runtime(model: ModelProto) -> Kernel:
    """With no optimisation, so that each node is computed as it is written."""
    ort = import_onnxruntime()
    settings = ort.SessionOptions()
    settings.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    settings.intra_op_num_threads, settings.log_severity_level = 1, 4
    settings.enable_cpu_mem_arena = False  # a session is kept for each layer
    settings.add_session_config_entry("session.x64quantprecision", "1")
    content = _seeded(model).SerializeToString()
    session = ort.InferenceSession(content, settings, ["CPUExecutionProvider"], enable_fallback=0)
    return lambda inputs: run_session(session, inputs)


ORACLES = {"onnx.reference": on_reference, "ONNX Runtime's CPU": on_runtime}


def evaluate(model: ModelProto, inputs: Mapping[str, Any]) -> list[Any] | None:
    """None if neither can run it."""
    for kernels in ORACLES.values():
        with contextlib.suppress(Exception):
            return [np.asarray(y) if isinstance(y, np.generic) else y for y in kernels(model)(inputs)]
    return None


def _seeded(model: ModelProto) -> ModelProto:
    """The layers after a random one must get the same inputs each time."""
    for node in every_node(model):
        if draws_at_random(node, {}) and all(each.name != "seed" for each in node.attribute):
            node.attribute.append(helper.make_attribute("seed", 1 if node.op_type == "Dropout" else 1.0))
    return model
