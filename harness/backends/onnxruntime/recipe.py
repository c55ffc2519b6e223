"""How a model's session is set up, on this host and in the runner alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from harness.backends.onnxruntime import placement
from harness.backends.onnxruntime.providers import CPU
from harness.formats.onnx.own_file import symbolic_extents
from harness.formats.registry import ExportedModel
from harness.ir import Job

_NEEDS_THE_CPU = "fallback to CPU EP has been explicitly disabled"
_SHARED_WEIGHTS = "Attempt to replace the existing tensor"

_RECORDED = {"session.record_ep_graph_assignment_info": "1"}
_NO_FALLBACK = {"session.disable_cpu_ep_fallback": "1"}
_UNFUSED = {"session.disable_quant_qdq": "1"}
_EXACT_ON_THE_CPU = {
    # Or 8-bit sums saturate on some x86 processors, and results would depend on the host.
    "session.x64quantprecision": "1",
    # Or a MatMul with quantised weights gets its activations in 8 bits, even if they have 16.
    "session.qdq_matmulnbits_accuracy_level": "1",
}


@dataclass(frozen=True)
class Recipe:
    """If `config` fails with the words `retry_after`, `retry_config` is tried in its place."""

    provider: str
    content: bytes
    is_own: bool  # the user's file, as it is
    allows_cpu: bool
    config: Mapping[str, str]
    retry_after: str
    retry_config: Mapping[str, str]
    extents: Sequence[tuple[str, int]]  # for the symbolic ones: an NPU's provider takes only fixed shapes
    saves_graph: bool

    @classmethod
    def of(cls, job: Job, model: ExportedModel, provider: str) -> Self:
        is_own = bool(job.file and job.file.format == "onnx")
        if provider == CPU:
            # The first setting would add a scalar zero point, even for a channel.
            config = _RECORDED | _EXACT_ON_THE_CPU | (_UNFUSED if _omits_zero_points(model.content) else {})
            # It also trips over int8 weights that two nodes share. Without fusion, nothing saturates either.
            tries = config, _SHARED_WEIGHTS, config | _UNFUSED
        else:
            tries = _RECORDED | _NO_FALLBACK, _NEEDS_THE_CPU, _RECORDED  # the second shows what is left
        extents = symbolic_extents(model) if is_own else []
        saves_graph = provider == CPU and placement.has_narrow_types(job)
        return cls(provider, model.content, is_own, is_own and job.allows_cpu, *tries, extents, saves_graph)

    @cached_property
    def folds_an_output(self) -> bool:
        return self.provider != CPU and placement.has_constant_output(self.content)


def _omits_zero_points(model: bytes) -> bool:
    """Whether int8 weights have a scale for each channel, and no zero point."""
    import onnx

    if b"DequantizeLinear" not in model:
        return False
    graph = onnx.load_model_from_string(model).graph
    stored = {each.name: each for each in graph.initializer}
    pairs = (
        (stored.get(node.input[0]), stored.get(node.input[1]))
        for node in graph.node
        if node.op_type == "DequantizeLinear" and len(node.input) > 1 and not any(node.input[2:])
    )
    return any(x and scale and x.data_type == onnx.TensorProto.INT8 and scale.dims for x, scale in pairs)
