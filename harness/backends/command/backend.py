"""Runs an entry's command on each job, and reads its exit code."""

import contextlib
import shlex
import time
from collections.abc import Iterator

from harness import clock
from harness.backends.base import Ending, Outcome
from harness.backends.command.base import JobFiles, ProgramBackend, failure_of, last_lines
from harness.backends.command.program import CommandLine
from harness.backends.exporting import export_model
from harness.backends.runner.canaries import canaries
from harness.devices.config import DeviceEntry
from harness.devices.leases import Lease
from harness.devices.options import Options
from harness.devices.pool import InUse
from harness.errors import DeviceError, HarnessError, suggest
from harness.formats.registry import FORMATS, ExportedModel
from harness.ir import Job
from harness.judge.status import Phase
from harness.results.records import Identity

_RUN = '[python, sim.py, "{model}", "{inputs}", "{outputs}"]'
_REFUSALS = {77: (Ending.DECLINED, "declined the model"), 78: (Ending.FALLBACK, "left the model to a CPU")}
_LONGEST_VERSION = 200
_POLL_SECONDS = 0.05


class CommandBackend(ProgramBackend):
    def __init__(self, entry: DeviceEntry) -> None:
        entry.allow("format", "run", "version", "emulator", "lease", "lease_timeout")
        options = entry.options
        super().__init__(entry, _read_format(options))
        self._command = CommandLine(options, "run", _RUN)
        self._version = CommandLine(options, "version", "[sim, --version]") if "version" in options else None
        self._emulator = options.flag("emulator")
        self._lease = options.text("lease")
        self._lease_seconds = options.number("lease_timeout", 600.0, 7 * 86_400)
        if "lease_timeout" in options and not self._lease:
            raise options.error("lease_timeout", '"lease_timeout" needs a "lease" to wait for')
        self.on_host = not self._lease
        # One command both compiles and executes. A default must not lengthen a deadline that the user set.
        deadlines = {"compile_timeout": self.deadlines.compile, "execute_timeout": self.deadlines.execute}
        self._seconds = sum(deadlines[key] for key in deadlines if key in options) or sum(deadlines.values())

    def identify(self) -> Identity:
        command = self._command
        details = {"run": shlex.join(command.words), "format": self.format}
        details["fingerprint"] = command.fingerprint()
        try:
            export_model(next(canaries()), self.format)  # the format may need an extra
        except HarnessError as error:
            raise DeviceError(str(error)) from None
        if self._version:
            details["version"] = self._ask(self._version)
        return Identity("command", command.name, "unknown", self.simulated, details, self._emulator)

    def compute(self, job: Job, model: ExportedModel, files: JobFiles) -> Outcome:
        paths = {"model": files.model, "inputs": files.inputs, "outputs": files.outputs}
        with self._turn():
            started = time.perf_counter()
            done = self.workspace.run(self._command.arguments(paths), self._command.folder, self._seconds)
            seconds = time.perf_counter() - started
        if done.code in _REFUSALS:
            ending, what = _REFUSALS[done.code]
            return Outcome(ending, f"the command {what}{last_lines(done)}", Phase.SUPPORT, log=done.log)
        if done.code != 0:
            return failure_of("the command", done, self._seconds)
        return Outcome(Ending.COMPUTED, last_lines(done), log=done.log, execute_seconds=seconds)

    def _ask(self, version: CommandLine) -> str:
        with self.workspace.folder(), self._turn():
            done = self.workspace.run(version.arguments({}), version.folder, self._seconds)
        if done.code != 0:
            raise DeviceError(failure_of('its "version" command', done, self._seconds).message)
        return " ".join((done.stdout or done.stderr).split())[:_LONGEST_VERSION]

    @contextlib.contextmanager
    def _turn(self) -> Iterator[None]:
        """Holds the entry's lease, if it has one. The wait is no part of a case's deadline."""
        if not self._lease:
            yield
            return
        lease, seconds = Lease(f"command {self._lease}"), self._lease_seconds if self.patient else 0
        deadline = clock.now() + seconds
        try:
            while not lease.try_acquire():
                if clock.now() >= deadline or self.workspace.closed.wait(_POLL_SECONDS):
                    waited = f", still after {seconds:g} s (lease_timeout)" if seconds else ""
                    raise InUse(f"in use{waited}: {self._lease} by {lease.holder}")
                lease.queue_up()
            yield
        finally:
            lease.release()


def _read_format(options: Options) -> str:
    name, known = options.text("format"), [each.name for each in FORMATS if each.export]
    if not name:
        raise options.error(None, f'{options.subject} needs a "format": {" or ".join(known)}')
    if name not in known:
        advice = suggest(name, known) or f"; it takes {' or '.join(known)}"
        raise options.error("format", f'unknown format "{name}" in {options.subject}{advice}')
    return name
