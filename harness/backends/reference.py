"""The pure-NumPy reference as a device, with a choice of rounding and of simulated faults."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from harness import __version__
from harness.backends.base import Backend, Ending, Outcome
from harness.backends.dynamic_shapes import with_mode_shapes
from harness.devices.config import DeviceEntry
from harness.ir import InvalidGraph, Job
from harness.ir.modes import Mode
from harness.ir.validate import check_graphs
from harness.judge.status import Phase
from harness.reference import Interpreter, LoopLimit, Machine, Rounding
from harness.reference.interpreter import DEFAULT_LOOP_LIMIT
from harness.reference.ops import kernels
from harness.results.records import Identity

if TYPE_CHECKING:
    from harness.faults import Fault


class ReferenceBackend(Backend):
    modes = Backend.modes | {Mode.DYNAMIC_OUTPUT_SHAPE}
    takes_input_sets = True

    def __init__(self, entry: DeviceEntry) -> None:
        entry.allow("rounding", "faults", "loop_limit")
        super().__init__(entry)
        self._rounding = entry.options.choice("rounding", Rounding.DOUBLE)
        self._loop_limit = entry.options.integer("loop_limit", DEFAULT_LOOP_LIMIT)
        self._faults = _read_faults(entry)

    def open(self) -> Identity:
        kernels()  # imported now, while the cases are still loading
        details = {"version": __version__, "numpy": np.__version__, "rounding": str(self._rounding)}
        if self._faults:
            details["faults"] = ", ".join(map(str, self._faults))
        return Identity("reference", "NumPy reference", "cpu", self.simulated or bool(self._faults), details)

    def run(self, job: Job) -> Outcome:
        job = with_mode_shapes(job)
        started = time.perf_counter()
        interpreter = Interpreter(self._machine(), self._loop_limit)
        try:
            outputs, *more = (tuple(y.values for y in interpreter.run(each)) for each in job.each_set())
        except LoopLimit as error:
            return Outcome(Ending.GAVE_UP, str(error))
        except InvalidGraph as error:
            return Outcome(Ending.ERROR, f"the graph is invalid: {error}", _where_invalid(job))
        return Outcome(
            Ending.COMPUTED,
            outputs=outputs,
            more_outputs=tuple(more),
            execute_seconds=time.perf_counter() - started,
        )

    def _machine(self) -> Machine | Callable[[str], Machine]:
        """A job is one compilation, and what a faulty machine remembers ends with it."""
        if not self._faults:
            return Machine(self._rounding)
        from harness.faults import machine_for

        return machine_for(self._faults, self._rounding)


def _read_faults(entry: DeviceEntry) -> list["Fault"]:
    if not (texts := entry.options.texts("faults")):
        return []
    from harness.faults import Fault

    try:
        return [Fault.parse(text) for text in texts]
    except ValueError as error:
        raise entry.options.error("faults", str(error)) from None


def _where_invalid(job: Job) -> Phase:
    try:
        check_graphs(job.graphs)
    except InvalidGraph:
        return Phase.BUILD
    return Phase.EXECUTE
