"""TFLite on this host, through a Python package: its built-in kernels, XNNPACK, or an external delegate."""

from collections.abc import Sequence

import numpy as np

from harness.backends.base import Backend, Ending, Outcome
from harness.backends.input_sets import joined
from harness.backends.tflite import delegates
from harness.backends.tflite.attempt import Attempt, can_share_an_interpreter, lower_sets, outcome_of
from harness.backends.tflite.delegates import Delegate, DelegateKind
from harness.backends.tflite.library import WHERE_TO_GET_IT
from harness.backends.tflite.packages import find_package, unusable, wanted_package
from harness.backends.tflite.runtime import Runtime
from harness.devices.config import DeviceEntry
from harness.devices.transport import FINDERS
from harness.errors import DeviceError
from harness.formats.tflite import Lowered
from harness.formats.tflite.builder import Builder
from harness.formats.tflite.model import FlatModel
from harness.ir import DataType, Job, Tensor, TensorType
from harness.results.records import Identity


class TFLiteBackend(Backend):
    takes_input_sets = True
    needs_weights_beside_file = False
    takes_tflite_files = True

    def __init__(self, entry: DeviceEntry) -> None:
        self._delegate = Delegate.read(entry.options)
        if self._delegate.kind in (DelegateKind.NNAPI, DelegateKind.GPU):
            problem = f"no Python package has the {self._delegate.name} delegate, so this needs TFLite's"
            raise entry.options.error("delegate", f'{problem} C library as "library". {WHERE_TO_GET_IT}')
        if "libraries" in entry.options:
            problem = '"libraries" are for the runner, which needs TFLite\'s C library as "library"'
            raise entry.options.error("libraries", f"{problem}. {WHERE_TO_GET_IT}")
        entry.allow(*delegates.KEYS, "package", *FINDERS, "library")  # the last so that typos are named
        super().__init__(entry)
        self.substitutes_types = self._delegate.kind is DelegateKind.NONE
        self._wanted = wanted_package(entry.options)

    def open(self) -> Identity:
        package = self._package = find_package(self._wanted)
        try:
            # A package built for another NumPy imports well, and fails only once it is used.
            if errors := _try_smallest_model(Runtime(package, Delegate(DelegateKind.NONE))).errors:
                raise RuntimeError(errors)
        except Exception as error:
            raise unusable(package, error) from None
        self._runtime = Runtime(package, self._delegate)
        self._runtime.load_external()
        if self._delegate.kind is DelegateKind.XNNPACK and not _try_smallest_model(self._runtime).outputs:
            raise DeviceError(
                f"this build of {package} {self._runtime.version} does not apply XNNPACK even to a float32 "
                'MAXIMUM; install another, or name a C library that has XNNPACK as "library"'
            )
        details = {"package": package, "version": self._runtime.version, "numpy": np.__version__}
        if self._delegate.kind is DelegateKind.NONE:
            return Identity("tflite", "TFLite built-in kernels", "cpu", self.simulated, details)
        details |= self._delegate.details
        return Identity("tflite", self._delegate.name, self._delegate.type, self.simulated, details)

    def run(self, job: Job) -> Outcome:
        sets = lower_sets(job, built_in=self.substitutes_types)
        if isinstance(sets, Outcome):
            return sets
        if self._package == "tflite-runtime" and any(x.dtype == np.uint16 for x in sets[0].inputs):
            return Outcome(Ending.INEXPRESSIBLE, "a limit of the target: TFLite 2.14 cannot be fed uint16")
        groups = [sets] if can_share_an_interpreter(sets) else [[each] for each in sets]
        try:
            return joined([outcome for group in groups for outcome in self._on_one_model(job, group)])
        except DeviceError as error:
            return Outcome(Ending.LOST, str(error))

    def _on_one_model(self, job: Job, sets: Sequence[Lowered]) -> list[Outcome]:
        inputs = [each.inputs for each in sets]
        attempts = self._runtime.attempts(
            sets[0].model, inputs, self.start_executing, sets[0].content, job.allows_cpu
        )
        return [
            outcome_of(each, sets[0], delegated=self._delegate.kind is not DelegateKind.NONE)
            for each in attempts
        ]


def _try_smallest_model(runtime: Runtime) -> Attempt:
    model = FlatModel()
    g = Builder(model)
    x = g.input(Tensor(TensorType(DataType.TENSOR_FLOAT32, (1,))))
    g.output(g.emit("MAXIMUM", [x, x], x.type))
    return runtime.attempt(model, [np.ones(1, np.float32)])
