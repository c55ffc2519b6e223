"""The `litert` backend: adds to the runner's findings what only LiteRT's log can tell."""

import contextlib
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from harness.backends.base import Ending, Outcome
from harness.backends.litert import accelerator, libraries
from harness.backends.litert.engine import LiteRtEngine
from harness.backends.litert.log import complaints, find_adapter
from harness.backends.runner.session import RunnerSession
from harness.backends.runner.settings import Settings
from harness.backends.tflite.attempt import Attempt, lower_job, outcome_of
from harness.backends.tflite.engine import TFLiteFileBackend
from harness.devices.config import DeviceEntry
from harness.errors import DeviceError
from harness.ir import Job
from harness.judge.status import Phase
from harness.results.records import Identity

_REJECTED_BY_WEBGPU = "Validation error:"
# LiteRT only logs these, and goes on with the model as it was.
_PLUGIN_FAILURES = ("Plugin errs:", "Failed to apply compiler plugins:")
_HAS_STRIDES = "asks for a buffer with strides"  # the runner's words
_DELEGATE_NOT_APPLIED = "LiteRtCreateCompiledModel returned status 3"


class LiteRtBackend(TFLiteFileBackend):
    def __init__(self, entry: DeviceEntry) -> None:
        settings = Settings.read(entry, *accelerator.KEYS, *libraries.KEYS)
        super().__init__(entry, settings, LiteRtEngine(entry.options))

    def open(self) -> Identity:
        identity = super().open()
        return _with_adapter(identity, self._trial(identity.driver))

    def run_many(self, jobs: Sequence[Job]) -> Iterator[Outcome]:
        return map(_explained, jobs, super().run_many(jobs))

    def _trial(self, driver: str) -> str:
        """The log of a fresh worker, up to the first canary that it computes. Raises `DeviceError` if none.

        LiteRT registers a GPU or an NPU whether or not there is one, and looks for it at the first model.
        """
        assert self._transport
        outcomes: list[Outcome] = []
        with contextlib.closing(RunnerSession(self._transport, self.settings, self.engine)) as session:
            for job in self.engine.canaries():
                outcomes += session.run_many([job])
                if outcomes[-1].ending is Ending.COMPUTED:
                    return "\n".join(map(self.log_of, outcomes))
        first = next((outcome for outcome in outcomes if outcome.log_marker), outcomes[0])
        reason = complaints(self.log_of(first)) or first.message
        raise DeviceError(
            f"{driver} computes no small ADD, CONV_2D or MAX_POOL_2D in any type, "
            f"so it is absent or unusable: {reason}"
        )


def _with_adapter(identity: Identity, log: str) -> Identity:
    """WebGPU takes a software Vulkan device as readily as a GPU."""
    adapter = find_adapter(log)
    if adapter is None:
        return replace(identity, type="unknown") if "WebGPU" in identity.driver else identity
    identity = replace(identity, driver=f"{identity.driver} on {adapter.name}")
    return replace(identity, type="cpu", simulated=True) if adapter.is_software else identity


def _explained(job: Job, outcome: Outcome) -> Outcome:
    if outcome.has_outputs and _REJECTED_BY_WEBGPU in outcome.log:
        reason = f"LiteRT reported success, but WebGPU rejected part of the work: {complaints(outcome.log)}"
        return replace(outcome, ending=Ending.ERROR, message=reason, outputs=(), unwritten=())
    if outcome.ending not in (Ending.INEXPRESSIBLE, Ending.ERROR, Ending.FALLBACK):
        return outcome
    said = complaints(outcome.log)
    if _HAS_STRIDES in outcome.message:
        reason = f"the accelerator {_HAS_STRIDES}, which the runner cannot fill or read; the limit is ours"
        return replace(outcome, ending=Ending.INEXPRESSIBLE, message=reason)
    if any(words in outcome.log for words in _PLUGIN_FAILURES):
        reason = f"the compiler plug-in failed: {said}"
        return replace(outcome, ending=Ending.ERROR, message=reason, phase=Phase.COMPILE, outputs=())
    if outcome.phase is Phase.COMPILE and (said or _DELEGATE_NOT_APPLIED in outcome.message):
        return _blamed(job, outcome, said)
    return replace(outcome, message=f"{outcome.message}. LiteRT says: {said}") if said else outcome


def _blamed(job: Job, outcome: Outcome, said: str) -> Outcome:
    """Only TFLite's words, or its silence, tell the accelerator's failure to compile from the runtime's."""
    lowered = lower_job(job.each_set()[0], built_in=False)
    assert not isinstance(lowered, Outcome), "it was lowered once already"
    judged = outcome_of(Attempt(Phase.COMPILE, said), lowered, delegated=True)
    return replace(outcome, ending=judged.ending, message=judged.message)
