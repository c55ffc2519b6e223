"""Gives the outputs of the layers that the reference lacks, so that later layers still have inputs."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from harness import limits
from harness.formats.registry import ModelFormat, RunLayer
from harness.ir import Array
from harness.ir.network import Layer, Network
from harness.models.seeding import seeded
from harness.process.worker import Worker, WorkerFailure
from harness.reference.activations import StandIn


class StandIns:
    """The format's own kernels where they can, in a process that they may abort. Otherwise seeded values."""

    def __init__(self, model_format: ModelFormat, network: Network, content: bytes | None) -> None:
        self._network, self._content = network, content
        self._oracles = [(model_format.oracle, model_format.run_layer), *model_format.more_oracles]
        self._worker: Worker | None = None
        self._refused: set[int] = set()
        self._fatal: set[tuple[int, str]] = set()  # a layer, and the oracle that died of it
        self._answered: set[tuple[int, str]] = set()
        self._first: dict[int, Sequence[Array]] = {}

    def computes(self, layer: Layer) -> bool:
        """Whether the layer's outputs have been real ones so far."""
        return layer.index not in self._refused and not layer.untestable

    def oracle(self, layers: Sequence[Layer]) -> str:
        """What has answered those of these layers that the reference lacks."""
        names = (name for name, _ in self._oracles if any((x.index, name) in self._answered for x in layers))
        return " and ".join(names)

    def forget_refusals(self) -> None:
        """Other inputs may suit a kernel. One that died is not tried again, since that takes seconds."""
        self._refused = set()

    def of(self, layer: Layer) -> StandIn:
        return partial(self._outputs, layer)

    def close(self) -> None:
        if self._worker:
            self._worker.close()
            self._worker = None

    def _outputs(self, layer: Layer, inputs: Sequence[Array]) -> Sequence[Array]:
        for name, run_layer in () if layer.index in self._refused else self._oracles:
            if (outputs := self._ask(name, run_layer, layer, inputs)) is not None:
                self._answered.add((layer.index, name))
                if self._network.shapes_vary:
                    self._first.setdefault(layer.index, outputs)
                return outputs
        if layer.index in self._first:  # the noise that measures drift has changed a shape
            return self._first[layer.index]
        self._refused.add(layer.index)
        rng = np.random.RandomState(layer.index)
        return [seeded(self._network.operands[i].type, 0, rng) for i in layer.outputs]

    def _ask(
        self, name: str, run_layer: RunLayer | None, layer: Layer, inputs: Sequence[Array]
    ) -> Sequence[Array] | None:
        if self._content is None or not run_layer or (layer.index, name) in self._fatal:
            return None
        seconds = limits.SPEC_SECONDS / 2  # within the deadline for a step of loading
        try:
            if not self._worker:
                self._worker = Worker()
                list(self._worker.stream(seconds, _keep, self._content, self._network))
            (outputs,) = self._worker.stream(seconds, _compute, run_layer, layer, list(inputs))
        except WorkerFailure:
            self._worker = None
            self._fatal.add((layer.index, name))
            return None
        return outputs


# What follows runs in the worker, which holds one model for its whole life.

_model: tuple[bytes, Network]


def _keep(content: bytes, network: Network) -> tuple[()]:
    global _model
    _model = content, network
    return ()


def _compute(run_layer: RunLayer, layer: Layer, inputs: Sequence[Array]) -> Iterator[list[Array] | None]:
    yield run_layer(*_model, layer, inputs)
