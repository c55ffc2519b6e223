"""Runs a job's graphs, one operation after another."""

from collections.abc import Callable, Sequence
from typing import NoReturn

import numpy as np
from msgspec.structs import replace

from harness.ir import Graph, InvalidGraph, Job, Lifetime, Operand, Operation, Tensor, TensorType
from harness.ir.ops.control_flow import ControlFlow
from harness.ir.ops.conversion import Dequantize, Quantize
from harness.ir.ops.weights import needs_floats
from harness.ir.signature import F32, Reader
from harness.ir.validate import check_graphs
from harness.reference.machine import Machine, Step
from harness.reference.ops import kernels
from harness.reference.ops.conversion import dequantize, quantize

DEFAULT_LOOP_LIMIT = 10_000

_CONSTANT = frozenset(lifetime for lifetime in Lifetime if lifetime.is_constant)


class LoopLimit(Exception):
    """A job's loops ran for more iterations than the interpreter allows."""


class Interpreter:
    def __init__(
        self,
        machine: Machine | Callable[[str], Machine] | None = None,
        loop_limit: int = DEFAULT_LOOP_LIMIT,
    ) -> None:
        """`machine` is one for all operations, or a function from an operation's name to its machine.

        `loop_limit` counts the iterations of all of a job's loops together, so nesting cannot multiply it.
        """
        chosen = machine or Machine()
        self._machine_for = (lambda _: chosen) if isinstance(chosen, Machine) else chosen
        self._loop_limit = loop_limit

    def run(self, job: Job) -> list[Tensor]:
        """The main graph's outputs. Raises `InvalidGraph` or `LoopLimit`."""
        check_graphs(job.graphs)
        main = job.graphs[0]
        running = RunningJob(job.graphs, self._machine_for, self._loop_limit)
        with np.errstate(all="ignore"):  # infinities and NaN are results like any other
            return running.call(0, [given(main.operands[i]) for i in main.inputs])


class RunningJob:
    def __init__(
        self, graphs: Sequence[Graph], machine_for: Callable[[str], Machine], loop_limit: int
    ) -> None:
        self._graphs = graphs
        self._machine_for = machine_for
        self._loop_limit = loop_limit
        self._iterations = 0
        self._has_blocks = any(x.type.blocks for graph in graphs for x in graph.operands)
        self._is_repeatable = True  # another kind of machine may have a memory, or noise
        self._constants = [
            [given(x) if x.lifetime in _CONSTANT else None for x in g.operands] for g in graphs
        ]

    def call(self, number: int, arguments: Sequence[Tensor | None]) -> list[Tensor]:
        graph, values = self._graphs[number], list(self._constants[number])
        for index, tensor in zip(graph.inputs, arguments, strict=True):
            operand = graph.operands[index]
            if tensor is not None and not operand.type.admits(tensor.type.shape):
                raise InvalidGraph(f'input "{operand.name}" is {operand.type}, but is given {tensor.type}')
            values[index] = tensor
        for operation in graph.operations:
            results = self.compute(graph, operation, [values[i] for i in operation.inputs])
            for index, tensor in zip(operation.outputs, results, strict=True):
                values[index] = tensor
        return [tensor for i in graph.outputs if (tensor := values[i]) is not None]

    def count_iteration(self) -> None:
        self._iterations += 1
        if self._iterations > self._loop_limit:
            self._give_up()

    def note_standstill(self) -> None:
        if self._is_repeatable:
            self._give_up()

    def _give_up(self) -> NoReturn:
        raise LoopLimit(f"WHILE ran for more than {self._loop_limit:,} iterations (loop_limit)")

    def compute(
        self, graph: Graph, operation: Operation, inputs: Sequence[Tensor | None]
    ) -> Sequence[Tensor]:
        if not (found := kernels().get(operation.type)):
            raise InvalidGraph(f"the reference has no {operation.type}")
        signature, kernel = found
        if self._has_blocks and needs_floats(graph, operation, signature):
            return self._compute_in_float(graph, operation, inputs)
        reader = Reader(graph, operation, inputs, self._graphs)
        op = reader.decode(signature)
        step = Step(graph, graph is self._graphs[0], operation, inputs, reader.results)
        bound = (lambda flow, _: kernel(flow, self)) if isinstance(op, ControlFlow) else kernel
        machine = self._machine_for(operation.type)
        self._is_repeatable &= type(machine) is Machine
        results = machine.run(bound, op, step)
        reader.confirm([tensor.type.shape for tensor in results])
        return results

    def _compute_in_float(
        self, graph: Graph, operation: Operation, inputs: Sequence[Tensor | None]
    ) -> list[Tensor]:
        """Scales per block do not follow elements about, so it dequantises, computes and quantises again."""
        m, operands = self._machine_for(operation.type), list(graph.operands)
        for index in operation.inputs + operation.outputs:
            if operands[index].type.kind.is_quantized:
                operands[index] = replace(operands[index], type=_as_float(operands[index].type))
        reals = [
            dequantize(Dequantize(x, _as_float(x.type)), m) if x and x.kind.is_quantized else x
            for x in inputs
        ]
        results = self.compute(replace(graph, operands=tuple(operands)), operation, reals)
        outs = (
            graph.operands[i].type.with_shape(y.shape)
            for i, y in zip(operation.outputs, results, strict=True)
        )
        return [
            quantize(Quantize(y, out), m) if out.kind.is_quantized else y
            for y, out in zip(results, outs, strict=True)
        ]


def _as_float(declared: TensorType) -> TensorType:
    return TensorType(F32, declared.shape, static=declared.static)


def given(operand: Operand) -> Tensor | None:
    """None for an operand that is passed as `(NULL, 0)`."""
    declared = operand.type
    if not operand.data:
        return Tensor(declared, operand.array()) if declared.static and not declared.size else None
    if operand.ignored:  # so the size of its buffer has not been checked
        return Tensor(declared, operand.array())
    return Tensor(declared, np.ndarray(declared.shape, declared.kind.dtype, operand.data))
