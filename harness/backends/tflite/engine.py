"""TFLite's C library as an engine of the runner, on a phone or on this host."""

import struct
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from harness.backends.base import Outcome
from harness.backends.nnapi.runtime import SYSTEM_LIBRARY, NnapiRuntime
from harness.backends.runner import wire
from harness.backends.runner.engine import Driver, Encoded, Engine, Loaded, Site
from harness.backends.runner.model_run import ModelBackend, model_payload, over_the_limit
from harness.backends.runner.settings import Library, Settings
from harness.backends.tflite import delegates, gpu
from harness.backends.tflite.attempt import can_share_an_interpreter, lower_sets
from harness.backends.tflite.delegates import Delegate, DelegateKind
from harness.backends.tflite.library import WHERE_TO_GET_IT, Candidates
from harness.backends.tflite.replies import interpret
from harness.devices.config import DeviceEntry
from harness.devices.options import Options
from harness.errors import DeviceError
from harness.formats.tflite import Lowered
from harness.ir import Job


class TFLiteFileBackend(ModelBackend):
    """One whose engine runs `.tflite` models."""

    takes_tflite_files = True

    def can_share_a_compilation(self, job: Job) -> bool:
        sets = lower_sets(job, built_in=False)
        if isinstance(sets, Outcome):
            return True
        # The runner does not reset the state that a recurrent operator keeps in its variables.
        has_state = any(slot.variable for graph in sets[0].model.subgraphs for slot in graph.slots)
        return not has_state and can_share_an_interpreter(sets)


class TFLiteRunnerBackend(TFLiteFileBackend):
    def __init__(self, entry: DeviceEntry) -> None:
        settings = Settings.read(entry, "library", *delegates.KEYS, "accelerator")
        super().__init__(entry, settings, TFLiteEngine(entry.options))


class TFLiteEngine(Engine):
    name = "tflite"

    def __init__(self, options: Options) -> None:
        self.candidates = Candidates.read(options)
        self._delegate = Delegate.read(options)
        if "accelerator" in options and self._delegate.kind is not DelegateKind.NNAPI:
            raise options.error("accelerator", '"accelerator" names an NNAPI driver: add "delegate: nnapi"')
        self._accelerator = options.text("accelerator", "auto")
        self.names_drivers = self._accelerator == "all"
        self.needs_canary = (
            self._delegate.kind is not DelegateKind.EXTERNAL
        )  # which may take only a few operators
        self.if_no_canary = gpu.NEEDS if self._delegate.gpu else ""

    def loads(self, abi: str) -> list[Library]:
        return [self.candidates.for_abi(abi), self._delegate.library]

    def open_arguments(self, site: Site, driver: str) -> bytes:
        delegate = self._delegate
        is_nnapi = delegate.kind is DelegateKind.NNAPI
        return b"".join(
            [
                wire.text(site.install(self.candidates.for_abi(site.abi))),
                struct.pack("<I", delegate.kind),
                wire.text(driver if is_nnapi else site.install(delegate.library, "delegate")),
                struct.pack("<I", len(delegate.options)),
                *(wire.text(key) + wire.text(value) for key, value in delegate.options.items()),
                wire.text(SYSTEM_LIBRARY) + wire.text(driver) if is_nnapi else b"",
                delegate.gpu.arguments if delegate.gpu else b"",
            ]
        )

    def loaded(self, reply: bytes, driver: str) -> Loaded:
        fields, delegate = wire.PayloadReader(reply), self._delegate
        if load_error := fields.text():
            raise self.candidates.failure(load_error)
        if missing := fields.text():
            raise DeviceError(f"its library lacks {missing}, so it cannot serve. {WHERE_TO_GET_IT}")
        details = {"version": fields.text(), **delegate.details}
        if load_error := fields.text():
            if delegate.gpu:
                raise DeviceError(f"cannot load the GPU delegate: {load_error}. {gpu.WHERE_TO_GET_IT}")
            raise DeviceError(f"cannot load the delegate {delegate.library or delegate.name}: {load_error}")
        if delegate.kind is not DelegateKind.NNAPI:
            # The C API cannot turn XNNPACK off, so without a delegate of ours it may take any operator.
            name = "TFLite default kernels" if delegate.kind is DelegateKind.NONE else delegate.name
            return _LoadedTFLite([Driver(name, delegate.type, details)], delegate)
        runtime = NnapiRuntime.read(fields, SYSTEM_LIBRARY)
        chosen = runtime.choose(driver or self._accelerator)
        drivers = [replace(each, details=each.details | details) for each in chosen]
        return _LoadedTFLite(drivers, delegate, runtime.awaits_restart)


class _LoadedTFLite(Loaded):
    def __init__(self, drivers: list[Driver], delegate: Delegate, awaits_restart: bool = True) -> None:
        self.drivers, self.awaits_restart = drivers, awaits_restart
        self._delegated = delegate.kind is not DelegateKind.NONE

    def encode(self, job: Job) -> Encoded | Outcome:
        sets = lower_sets(job, built_in=False)
        return sets if isinstance(sets, Outcome) else encode_sets(job, sets, self._delegated)


def encode_sets(job: Job, sets: Sequence[Lowered], delegated: bool) -> Encoded | Outcome:
    """The first one's model, for each one's inputs."""
    main = sets[0].model.subgraphs[0]
    outputs = (main.slots[i].type.kind for i in main.outputs)
    inputs = [[values.tobytes() for values in each.inputs] for each in sets]
    payload = model_payload(sets[0].content, outputs, inputs, job.relaxed, job.allows_cpu)
    read = partial(interpret, lowered=sets[0], delegated=delegated)
    return over_the_limit(payload) or Encoded(payload, read)
