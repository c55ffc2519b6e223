"""Runs a job's graphs, one operation after another."""

from collections.abc import Callable, Sequence

import numpy as np

from harness.ir import Graph, Job, Operand, Operation, Tensor
from harness.ir.signature import Reader
from harness.ir.validate import check_graphs
from harness.reference.machine import Machine
from harness.reference.ops import kernels

DEFAULT_LOOP_LIMIT = 10_000


class NoKernel(Exception):
    """The reference does not have an operation."""


class LoopLimit(Exception):
    """A job's loops ran for more iterations than the interpreter allows."""


class Interpreter:
    def __init__(
        self,
        machine: Machine | Callable[[str], Machine] | None = None,
        loop_limit: int = DEFAULT_LOOP_LIMIT,
    ) -> None:
        """`machine` is one for all operations, or a function from an operation's name to its machine."""
        chosen = machine or Machine()
        self._machine_for = (lambda _: chosen) if isinstance(chosen, Machine) else chosen
        self._loop_limit = loop_limit

    def run(self, job: Job) -> list[Tensor]:
        """The main graph's outputs. Raises `InvalidGraph`, `NoKernel` or `LoopLimit`."""
        check_graphs(job.graphs)
        if missing := {op.type for graph in job.graphs for op in graph.operations} - kernels().keys():
            raise NoKernel(f"the reference has no {', '.join(sorted(missing))}")
        main = job.graphs[0]
        with np.errstate(all="ignore"):  # infinities and NaN are results like any other
            return self._run_graph(main, [_given(main.operands[i]) for i in main.inputs])

    def _run_graph(self, graph: Graph, inputs: Sequence[Tensor | None]) -> list[Tensor]:
        values = [_given(operand) if operand.lifetime.is_constant else None for operand in graph.operands]
        for index, tensor in zip(graph.inputs, inputs, strict=True):
            values[index] = tensor
        for operation in graph.operations:
            results = self._run_operation(graph, operation, [values[i] for i in operation.inputs])
            for index, tensor in zip(operation.outputs, results, strict=True):
                values[index] = tensor
        return [tensor for i in graph.outputs if (tensor := values[i]) is not None]

    def _run_operation(
        self, graph: Graph, operation: Operation, inputs: Sequence[Tensor | None]
    ) -> Sequence[Tensor]:
        signature, kernel = kernels()[operation.type]
        reader = Reader(graph, operation, inputs)
        computed = kernel(reader.decode(signature), self._machine_for(operation.type))
        results = [computed] if isinstance(computed, Tensor) else computed
        reader.confirm([tensor.shape for tensor in results])
        return results


def _given(operand: Operand) -> Tensor | None:
    return Tensor(operand.type, operand.array()) if operand.data else None
