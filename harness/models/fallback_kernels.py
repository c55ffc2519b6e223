"""Gives the outputs of the layers that the reference lacks, so that later layers still have inputs."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from harness import limits
from harness.formats.registry import ModelFormat
from harness.ir import Array
from harness.ir.network import Layer, Network
from harness.models.seeding import seeded
from harness.process.worker import Worker, WorkerFailure
from harness.reference.activations import StandIn


class StandIns:
    """The format's own kernels where they can, in a process that they may abort. Otherwise seeded values."""

    def __init__(self, model_format: ModelFormat, network: Network, content: bytes | None) -> None:
        self._format, self._network, self._content = model_format, network, content
        self._worker: Worker | None = None
        self._refused: set[int] = set()
        self._fatal: set[int] = set()

    def computes(self, layer: Layer) -> bool:
        """Whether the layer's outputs have been real ones so far."""
        return layer.index not in self._refused

    def forget_refusals(self) -> None:
        """Other inputs may suit a kernel. One that died is not tried again, since that takes seconds."""
        self._refused = set(self._fatal)

    def of(self, layer: Layer) -> StandIn:
        return partial(self._outputs, layer)

    def close(self) -> None:
        if self._worker:
            self._worker.close()
            self._worker = None

    def _outputs(self, layer: Layer, inputs: Sequence[Array]) -> Sequence[Array]:
        if layer.index not in self._refused and (outputs := self._ask_format(layer, inputs)) is not None:
            return outputs
        self._refused.add(layer.index)
        rng = np.random.RandomState(layer.index)
        return [seeded(self._network.operands[i].type, 0, rng) for i in layer.outputs]

    def _ask_format(self, layer: Layer, inputs: Sequence[Array]) -> Sequence[Array] | None:
        if self._content is None or not self._format.run_layer:
            return None
        seconds = limits.SPEC_SECONDS / 2  # within the deadline for a step of loading
        try:
            if not self._worker:
                self._worker = Worker()
                list(
                    self._worker.stream(seconds, _keep, self._format.run_layer, self._content, self._network)
                )
            (outputs,) = self._worker.stream(seconds, _compute, layer, list(inputs))
        except WorkerFailure:
            self._worker = None
            self._fatal.add(layer.index)
            return None
        return outputs


# What follows runs in the worker, which holds one model for its whole life.

_RunLayer = Callable[..., list[Array] | None]
_run_layer: _RunLayer


def _keep(run_layer: _RunLayer, content: bytes, network: Network) -> tuple[()]:
    global _run_layer
    _run_layer = partial(run_layer, content, network)
    return ()


def _compute(layer: Layer, inputs: Sequence[Array]) -> Iterator[list[Array] | None]:
    yield _run_layer(layer, inputs)
