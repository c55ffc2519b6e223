"""Runs models in the interpreter of a Python package."""

import contextlib
import importlib
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from harness.backends.runner.poison import poison_pair
from harness.backends.tflite.attempt import Attempt
from harness.backends.tflite.delegates import Delegate, DelegateKind
from harness.backends.tflite.packages import module_of
from harness.errors import DeviceError
from harness.formats.tflite import serialize
from harness.formats.tflite.model import FlatModel, Subgraph
from harness.ir import Array
from harness.judge.status import Phase

_TFLITE_ERRORS = (RuntimeError, ValueError)

_Interpreter = Any  # neither package has type annotations


class Runtime:
    """A package with one delegate or none. Each model gets a fresh interpreter, with one thread."""

    def __init__(self, package: str, delegate: Delegate) -> None:
        self.version: str = importlib.import_module(module_of(package)).__version__
        self._module = importlib.import_module(f"{module_of(package)}.interpreter")
        self._delegate = delegate

    def attempt(self, model: FlatModel, inputs: Sequence[Array]) -> Attempt:
        """Raises `DeviceError` if the delegate does not load."""
        return self.attempts(model, [inputs], lambda: None)[0]

    def attempts(
        self,
        model: FlatModel,
        input_sets: Sequence[Sequence[Array]],
        on_execute: Callable[[], None],
        content: bytes | None = None,
        allows_cpu: bool = False,
    ) -> list[Attempt]:
        """One for each set, all on one interpreter; or fewer, of which the last did not compute.

        `content` is the model's file, if there already is one.
        """
        main, content = model.subgraphs[0], content or serialize(model)
        delegated = self._delegate.kind is not DelegateKind.NONE
        external = self.load_external()
        started = time.perf_counter()
        try:
            interpreter = self._prepare(content, external)
        except _TFLITE_ERRORS as error:
            return [Attempt(Phase.COMPILE, str(error))]
        compiled = Attempt(compile_seconds=time.perf_counter() - started)
        if delegated and (on_cpu := _nodes_on_cpu(interpreter, main)):
            compiled = replace(compiled, on_cpu=on_cpu)
            if not allows_cpu:
                return [compiled]
        poisoned = delegated and not compiled.on_cpu  # the CPU writes some outputs once, as it prepares
        done: list[Attempt] = []
        try:
            for inputs in input_sets:
                on_execute()
                if done:
                    interpreter.reset_all_variables()  # a recurrent operator keeps its state in them
                done.append(_Execution(interpreter, main, inputs).run(compiled, poisoned))
        except _TFLITE_ERRORS as error:
            done.append(replace(compiled, failed_at=Phase.EXECUTE, errors=str(error)))
        return done

    def compute(
        self, content: bytes, inputs: Mapping[int, Array], outputs: Sequence[int]
    ) -> list[Array] | None:
        """Runs a file on the reference kernels, or else on the optimised ones. None if neither can."""
        resolvers = self._module.OpResolverType
        for resolver in (resolvers.BUILTIN_REF, resolvers.BUILTIN_WITHOUT_DEFAULT_DELEGATES):
            with contextlib.suppress(*_TFLITE_ERRORS):
                interpreter = self._module.Interpreter(
                    model_content=content, num_threads=1, experimental_op_resolver_type=resolver
                )
                interpreter.allocate_tensors()
                for index, values in inputs.items():
                    interpreter.set_tensor(index, values)
                interpreter.invoke()
                return [np.asarray(interpreter.get_tensor(index)) for index in outputs]
        return None

    def load_external(self) -> list[object]:
        """A new instance of the external delegate, if there is one, so that no model sees another's state."""
        if self._delegate.kind is not DelegateKind.EXTERNAL:
            return []
        library = self._delegate.library
        if isinstance(library, Path) and not library.is_file():
            raise DeviceError(f"its delegate, {library}, does not exist")
        try:
            return [self._module.load_delegate(str(library), self._delegate.options)]
        except (OSError, AttributeError, ValueError) as error:
            reason = " ".join(str(error).partition("\n")[2].split()) or error
            raise DeviceError(f"cannot load the delegate {library}: {reason}") from None

    def _prepare(self, content: bytes, external: list[object]) -> _Interpreter:
        interpreter = self._create(content, external)
        interpreter.allocate_tensors()
        return interpreter

    def _create(self, content: bytes, external: list[object]) -> _Interpreter:
        # XNNPACK is the packages' default delegate. Left on, it would take what another delegate refuses.
        resolvers = self._module.OpResolverType
        is_xnnpack = self._delegate.kind is DelegateKind.XNNPACK
        return self._module.Interpreter(
            model_content=content,
            num_threads=1,
            experimental_delegates=external,
            experimental_op_resolver_type=(
                resolvers.BUILTIN if is_xnnpack else resolvers.BUILTIN_WITHOUT_DEFAULT_DELEGATES
            ),
        )


def _nodes_on_cpu(interpreter: _Interpreter, main: Subgraph) -> list[int]:
    """The plan is not exposed. Delegates' nodes follow the model's own, so walk back from the outputs."""
    native = interpreter._interpreter  # `_get_ops_details` fails on a tensor of no type
    producers = {int(i): node for node in range(native.NumNodes()) for i in native.NodeOutputs(node)}
    reached: set[int] = set()
    needed = list(main.outputs)
    while needed:
        node = producers.get(needed.pop())
        if node is not None and node not in reached:
            reached.add(node)
            needed.extend(map(int, native.NodeInputs(node)))
    return sorted(node for node in reached if node < len(main.nodes))


class _Execution:
    def __init__(self, interpreter: _Interpreter, main: Subgraph, inputs: Sequence[Array]) -> None:
        self._interpreter = interpreter
        self._main = main
        self._inputs = inputs

    def run(self, compiled: Attempt, poisoned: bool) -> Attempt:
        marks = self._poison(0) if poisoned else {}
        seconds = self._invoke()
        outputs = tuple(map(self._output, self._main.outputs))
        unwritten = self._still_marked(marks)
        if unwritten:  # a small output can equal its poison by chance, so another poison settles it
            marks = self._poison(1)
            self._invoke()
            unwritten &= self._still_marked(marks)
        return replace(compiled, outputs=outputs, unwritten=tuple(sorted(unwritten)), execute_seconds=seconds)

    def _invoke(self) -> float:
        for index, values in zip(self._main.inputs, self._inputs, strict=True):
            self._interpreter.set_tensor(index, values)
        started = time.perf_counter()
        self._interpreter.invoke()
        return time.perf_counter() - started

    def _poison(self, turn: int) -> dict[int, bytes]:
        """What each output now holds, by its position."""
        marks = {}
        for position, index in enumerate(self._main.outputs):
            try:
                view = self._interpreter.tensor(index)()
            except ValueError:
                continue  # it has no memory until the model runs
            if view.size:
                word = poison_pair(self._main.slots[index].type.kind)[turn].to_bytes(4, "little")
                marks[position] = (word * view.nbytes)[: view.nbytes]
                view.reshape(-1).view(np.uint8)[:] = np.frombuffer(marks[position], np.uint8)
        return marks

    def _still_marked(self, marks: dict[int, bytes]) -> set[int]:
        return {at for at, mark in marks.items() if self._output(self._main.outputs[at]).tobytes() == mark}

    def _output(self, index: int) -> Array:
        try:
            return np.asarray(self._interpreter.get_tensor(index))
        except ValueError:
            # It cannot read a tensor that came out empty at run time.
            for output in self._interpreter.get_output_details():
                if output["index"] == index and 0 in output["shape"]:
                    return np.empty(output["shape"], output["dtype"])
            raise
