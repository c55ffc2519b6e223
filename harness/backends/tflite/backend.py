"""TFLite's built-in kernels on this host, as a device."""

import importlib
import time
from functools import partial

import numpy as np

from harness.backends.base import Backend, Ending, Outcome
from harness.backends.tflite.runtime import Session, TFLiteError, find_package, unusable
from harness.devices.config import DeviceEntry
from harness.formats.tflite import Inexpressible, Lowered, lower, serialize
from harness.formats.tflite.builder import Builder, constant
from harness.formats.tflite.model import Model
from harness.ir import DataType, Job, TensorType
from harness.judge.status import Phase
from harness.results.records import Identity


class TFLiteBackend(Backend):
    def __init__(self, entry: DeviceEntry) -> None:
        entry.allow()
        super().__init__(entry)

    def open(self) -> Identity:
        self._package = find_package()
        try:
            version = importlib.import_module(self._package).__version__
            # A package built for another NumPy imports well, and fails only once it is used.
            model = _smallest_model()
            Session(self._package, serialize(model)).run(model.subgraphs[0], ())
        except Exception as error:
            raise unusable(self._package, error) from None
        details = {"package": self._package.replace("_", "-"), "version": version, "numpy": np.__version__}
        return Identity("tflite", "TFLite built-in kernels", "cpu", self.simulated, details)

    def run(self, job: Job) -> Outcome:
        try:
            lowered = lower(job.graphs, substitute_types=True)
        except Inexpressible as error:
            reason = error.reason
            return Outcome(Ending.INEXPRESSIBLE, reason, Phase.BUILD)
        return self._interpret(lowered)

    def _interpret(self, lowered: Lowered) -> Outcome:
        model = lowered.model
        outcome = partial(Outcome, computed_as=lowered.computed_as, helper_operations=model.helper_operations)
        content = serialize(model)
        started = time.perf_counter()
        try:
            session = Session(self._package, content)
        except TFLiteError as error:
            reason = f"a limit of the target: TFLite refused the model: {error}"
            return outcome(Ending.DECLINED, reason, Phase.COMPILE)
        compiled = time.perf_counter()
        outcome = partial(outcome, compile_seconds=compiled - started)
        try:
            outputs = session.run(model.subgraphs[0], lowered.inputs)
        except TFLiteError as error:
            return outcome(Ending.ERROR, f"TFLite took the model, then failed to run it: {error}")
        return outcome(Ending.COMPUTED, outputs=outputs, execute_seconds=time.perf_counter() - compiled)


def _smallest_model() -> Model:
    model = Model()
    g = Builder(model)
    one = constant(TensorType(DataType.TENSOR_FLOAT32), [1.0])
    g.output(g.emit("MAXIMUM", [one, one], one.type))
    return model
