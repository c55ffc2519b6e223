"""TFLite's C library as an engine of the runner, on a phone or on this host."""

import struct
from dataclasses import replace
from functools import partial

from harness.backends.base import Ending, Outcome
from harness.backends.nnapi.runtime import SYSTEM_LIBRARY, NnapiRuntime
from harness.backends.runner import wire
from harness.backends.runner.backend import RunnerBackend
from harness.backends.runner.engine import Driver, Encoded, Engine, Loaded, Site
from harness.backends.runner.poison import poisons
from harness.backends.runner.settings import Library, Settings
from harness.backends.tflite import delegates
from harness.backends.tflite.attempt import lower_job
from harness.backends.tflite.delegates import Delegate, DelegateKind
from harness.backends.tflite.library import WHERE_TO_GET_IT, Candidates
from harness.backends.tflite.replies import interpret
from harness.devices.config import DeviceEntry
from harness.devices.options import Options
from harness.errors import DeviceError
from harness.formats.tflite import Lowered
from harness.ir import Job


class TFLiteRunnerBackend(RunnerBackend):
    takes_tflite_files = True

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
        lowered = lower_job(job, built_in=False)
        if isinstance(lowered, Outcome):
            return lowered
        payload = model_payload(lowered, job.relaxed, job.allows_cpu)
        if len(payload) > wire.MAX_PAYLOAD // 2:
            reason = f"its tensors are over the runner's limit of {wire.MAX_PAYLOAD // 2 >> 20} MiB"
            return Outcome(Ending.INEXPRESSIBLE, f"{reason}; the limit is ours")
        return Encoded(payload, partial(interpret, lowered=lowered, delegated=self._delegated))


def model_payload(lowered: Lowered, relaxed: bool, allows_cpu: bool = False) -> bytes:
    main = lowered.model.subgraphs[0]
    return b"".join(
        [
            struct.pack("<I", relaxed | allows_cpu << 1),
            wire.blob(lowered.content),
            poisons(main.slots[i].type.kind for i in main.outputs),
            struct.pack("<I", len(lowered.inputs)),
            *(wire.blob(values.tobytes()) for values in lowered.inputs),
        ]
    )
