"""Gives the outputs of the layers that the reference lacks, so that later layers still have inputs."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from harness import limits
from harness.ir import Array
from harness.ir.network import Layer, Network
from harness.models.seeding import seeded
from harness.process.worker import Worker, WorkerFailure
from harness.reference.chain import StandIn


class StandIns:
    """TFLite's own kernels where they can, in a process that they may abort. Otherwise seeded values."""

    def __init__(self, network: Network, content: bytes | None) -> None:
        self._network, self._content = network, content
        self._worker: Worker | None = None
        self._refused: set[int] = set()

    @property
    def all_computed(self) -> bool:
        return not self._refused

    def of(self, layer: Layer) -> StandIn:
        return partial(self._outputs, layer)

    def close(self) -> None:
        if self._worker:
            self._worker.close()
            self._worker = None

    def _outputs(self, layer: Layer, inputs: Sequence[Array]) -> Sequence[Array]:
        if layer.index not in self._refused and (outputs := self._ask_tflite(layer, inputs)) is not None:
            return outputs
        self._refused.add(layer.index)
        rng = np.random.RandomState(layer.index)
        return [seeded(self._network.operands[i].type, 0, rng) for i in layer.outputs]

    def _ask_tflite(self, layer: Layer, inputs: Sequence[Array]) -> Sequence[Array] | None:
        if self._content is None:
            return None
        seconds = limits.SPEC_SECONDS / 2  # within the deadline for a step of loading
        try:
            if not self._worker:
                self._worker = Worker()
                list(self._worker.stream(seconds, _keep, self._content, self._network))
            (outputs,) = self._worker.stream(seconds, _compute, layer, list(inputs))
        except WorkerFailure:
            self._worker = None
            return None
        return outputs


# What follows runs in the worker, which holds one model for its whole life.

_model: tuple[bytes, Network]


def _keep(content: bytes, network: Network) -> tuple[()]:
    global _model
    _model = content, network
    return ()


def _compute(layer: Layer, inputs: Sequence[Array]) -> Iterator[list[Array] | None]:
    from harness.backends.tflite.single import run_operator

    yield run_operator(*_model, layer, inputs)
