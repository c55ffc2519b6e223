"""The `nnapi` backend: NNAPI as an engine of the runner."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from harness.backends.base import Ending, Outcome
from harness.backends.dynamic_shapes import with_mode_shapes
from harness.backends.nnapi.encoding import Unencodable, encode_job
from harness.backends.nnapi.modes import obstacle, too_new
from harness.backends.nnapi.replies import interpret
from harness.backends.nnapi.runtime import SYSTEM_LIBRARY, NnapiRuntime, feature_level
from harness.backends.nnapi.widening import widened
from harness.backends.runner import wire
from harness.backends.runner.backend import RunnerBackend
from harness.backends.runner.engine import Encoded, Engine, Loaded, Site
from harness.backends.runner.settings import Library, Settings, read_library
from harness.devices.config import DeviceEntry
from harness.devices.options import Options
from harness.ir import Job
from harness.ir.modes import Mode
from harness.judge.status import Phase

_CACHE_LOADED, _CACHE_NOT_LOADED = "successfully prepared model from cache", "prepareModelFromCache failure"


class NnapiBackend(RunnerBackend):
    modes = frozenset(Mode)
    takes_input_sets = True

    def __init__(self, entry: DeviceEntry) -> None:
        settings = Settings.read(entry, "accelerator", "library")
        super().__init__(entry, settings, NnapiEngine(entry.options))

    def run_many(self, jobs: Sequence[Job]) -> Iterator[Outcome]:
        return map(self._with_cache_checked, jobs, super().run_many(jobs))

    def _with_cache_checked(self, job: Job, outcome: Outcome) -> Outcome:
        """When loading fails, the runtime compiles again and tells only its log."""
        if job.mode is not Mode.CACHED or outcome.ending is not Ending.COMPUTED:
            return outcome
        if _CACHE_LOADED in (log := self.log_of(outcome)):
            return outcome
        reason = "the runtime's log does not show that the cache was loaded"
        if log.count(_CACHE_NOT_LOADED) > 1:  # the first compilation always finds none
            reason = "the driver did not load its cache, so the runtime compiled again"
        return Outcome(Ending.DECLINED, reason, Phase.COMPILE)


class NnapiEngine(Engine):
    name = "nnapi"

    def __init__(self, options: Options) -> None:
        self.library = read_library(options, "library", SYSTEM_LIBRARY)
        self.accelerator = options.text("accelerator", "auto")
        # So that a column keeps its name when another driver appears.
        self.names_drivers = self.accelerator == "all"

    def loads(self, abi: str) -> list[Library]:
        return [self.library]

    def open_arguments(self, site: Site, driver: str) -> bytes:
        return wire.text(site.install(self.library)) + wire.text(driver)

    def loaded(self, reply: bytes, driver: str) -> Loaded:
        runtime = NnapiRuntime.read(wire.PayloadReader(reply), Path(self.library).name)
        return _LoadedNnapi(runtime, driver or self.accelerator)


class _LoadedNnapi(Loaded):
    def __init__(self, runtime: NnapiRuntime, accelerator: str) -> None:
        self.drivers = runtime.choose(accelerator)
        self.awaits_restart = runtime.awaits_restart
        self._level = runtime.level
        self._driver_level = min(map(feature_level, self.drivers))

    def encode(self, job: Job) -> Encoded | Outcome:
        if wider := widened(job):
            encoded = self.encode(wider)
            if isinstance(encoded, Outcome):
                return encoded
            return Encoded(
                encoded.payload, lambda reply: replace(encoded.interpret(reply), computed_as="float32")
            )
        if reason := too_new(job, self._level) or obstacle(job, self._level, self._driver_level):
            return Outcome(Ending.INEXPRESSIBLE, reason)
        job = with_mode_shapes(job)
        try:
            return Encoded(encode_job(job), partial(interpret, job=job, runtime_level=self._level))
        except Unencodable as error:
            return Outcome(Ending.INEXPRESSIBLE, f"{error}; the limit is ours")
