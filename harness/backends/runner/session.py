"""Keeps one driver usable through a run: starts the runner, and recovers from crashes and broken links."""

import contextlib
import logging
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from msgspec.structs import replace

from harness import clock
from harness.backends.base import Ending, Outcome
from harness.backends.runner import wire
from harness.backends.runner.client import Answer, Pending, RunnerClient, find_runner
from harness.backends.runner.engine import Driver, Engine, Loaded, Site
from harness.backends.runner.libraries import search_paths
from harness.backends.runner.settings import Settings
from harness.devices.config import Deadlines
from harness.devices.stream import LinkError
from harness.devices.transport.base import Replaced, Transport
from harness.errors import DeviceError, last_words
from harness.ir import Job

T = TypeVar("T")

_OPEN_SECONDS = 30.0
_RETRY_PAUSE_SECONDS = 0.2
_LINK_FAILURES_PER_JOB = 3
_BATTERY_CHECK_SECONDS = 30.0
_REST_PAUSE_SECONDS = 2.0
# Jobs are sent ahead until this much is unanswered, so that large models do not pile up in memory.
_WINDOW_BYTES = 8 << 20
_REFUSALS = (Ending.DECLINED, Ending.INEXPRESSIBLE, Ending.FALLBACK)

_log = logging.getLogger(__name__)


class _Sent(NamedTuple):
    client: RunnerClient
    request: Pending
    interpret: Callable[[bytes], Outcome]
    size: int


class RunnerSession:
    def __init__(
        self,
        transport: Transport,
        settings: Settings,
        engine: Engine,
        announce: Callable[[str], None] = lambda _: None,
    ) -> None:
        self.abi, self._binary = find_runner(transport, settings.abi)
        self._transport = transport
        self._settings = settings
        self._engine = engine
        self._closed = threading.Event()
        self._client: RunnerClient | None = None
        self._site: Site | None = None
        self._driver = ""
        self._loaded: Loaded | None = None
        self._canary: tuple[Job, Outcome] | None = None
        self._ready = False
        self._announce = announce
        self._crash_count = transport.crash_count
        self._battery_due = -1.0
        self.gone = ""

    def load(self, seconds: float = _OPEN_SECONDS) -> Loaded:
        """Starts a fresh worker, on the chosen driver if there is one, and asks what the library has."""
        arguments = wire.text(self._engine.name) + self._engine.open_arguments(
            self._current_site(), self._driver
        )
        client = self._client or self._connect()
        answer = client.wait(client.send(wire.Kind.OPEN, arguments, Deadlines(seconds, seconds)))
        if answer.casualty:
            cause = answer.casualty + last_words(answer.output)
            raise DeviceError(f"{self._engine.name} could not be opened: {cause}")
        self._loaded = self._engine.loaded(answer.payload, self._driver)
        return self._loaded

    def drivers(self) -> Sequence[Driver]:
        """Those that the entry means."""
        return self._persist(self.load).drivers

    def begin(self, driver: str = "") -> Driver:
        """Gets a driver ready. Without a name, it is the entry's only one."""
        self._driver = driver or self.drivers()[0].name
        return self._persist(self._begin)

    def rest(self, patient: bool = True) -> None:
        """Waits while the phone is too hot or its battery too low, and is `gone` if that lasts."""
        if self.gone or clock.now() < self._battery_due:
            return
        if (complaint := self._complaint()) and patient:
            seconds = self._settings.limits.rest_seconds
            deadline = clock.now() + seconds
            self._announce(self._about(f"resting for up to {seconds:g} s: {complaint}"))
            while complaint and (left := deadline - clock.now()) > 0:
                if self._closed.wait(min(_REST_PAUSE_SECONDS, left)):
                    return
                complaint = self._complaint()
            complaint = complaint and f"after a rest of {seconds:g} s (rest_timeout), {complaint}"
        self.gone = complaint and self._about(complaint)
        self._battery_due = clock.now() + _BATTERY_CHECK_SECONDS

    def run_many(self, jobs: Sequence[Job]) -> Iterator[Outcome]:
        waiting = deque(jobs)
        link_failures, window = 0, _WINDOW_BYTES
        self._ready &= self._crash_count == self._transport.crash_count
        while waiting:
            if not self._ready and not self.gone:
                self._recover()
            if self.gone:
                yield from (Outcome(Ending.LOST, self.gone) for _ in waiting)
                return
            try:
                for outcome in self._pipeline(waiting.copy(), window):
                    waiting.popleft()
                    link_failures = 0
                    yield outcome
            except LinkError as error:
                _log.info("%s", self._about(f"the link broke: {error}"))
                self._disconnect()
                link_failures += 1
                # Answers on their way went with the link. One job at a time shows which, if any, breaks it.
                window = 0
                if link_failures == _LINK_FAILURES_PER_JOB:
                    waiting.popleft()
                    link_failures = 0
                    yield Outcome(Ending.LOST, f"the link broke each time that this case was sent: {error}")

    def close(self) -> None:
        self._closed.set()
        self._disconnect()

    def _begin(self) -> Driver:
        self._transport.attend()
        (chosen,) = self.load().drivers
        self._find_canary()
        self._crash_count = self._transport.crash_count
        return chosen

    def _persist(self, step: Callable[[], T]) -> T:
        """Waits for a link that is down, but not for a runner that cannot start over a sound one."""
        deadline = clock.now() + self._settings.recovery_seconds
        attempts = 0
        while True:
            try:
                self._mend_link()
                attempts += 1
                return step()
            except LinkError:
                self._disconnect()
                if attempts == _LINK_FAILURES_PER_JOB or not self._pause(deadline):
                    raise

    def _mend_link(self) -> None:
        if not self._client:
            self._transport.reconnect()

    def _complaint(self) -> str:
        with contextlib.suppress(LinkError):  # the next case finds that out, and recovers
            return self._settings.limits.complaint(self._transport.battery())
        return ""

    def _about(self, message: str) -> str:
        serial = self._transport.details.get("serial")
        return f"{serial}: {message}" if serial else message

    def _current_site(self) -> Site:
        site = self._site or Site.of(self._engine, self._settings.libraries, self._transport, self.abi)
        self._site = site
        return site

    def _connect(self) -> RunnerClient:
        environment = dict(self._settings.environment)
        if folder := self._current_site().folder:  # Android's linker drops a folder that is not there at exec
            environment |= search_paths(folder, environment, self._transport.environment)
        _log.info("%s", self._about(f"starting the runner for {self._engine.name}"))
        client = self._client = RunnerClient(self._transport, self._binary, environment)
        if self._closed.is_set():
            client.close()
            raise LinkError("the run was stopped")
        return client

    def _disconnect(self) -> None:
        client, self._client, self._ready = self._client, None, False
        self._site = None
        if client:
            client.close()

    def _pipeline(self, jobs: deque[Job], window: int) -> Iterator[Outcome]:
        """Sends jobs ahead. Stops after one that took the worker with it, blaming that one alone."""
        ahead: deque[_Sent | Outcome] = deque()
        while self._ready and (jobs or ahead):
            while jobs and (window > 0 or not ahead):
                ahead.append(sent := self._send(wire.Kind.JOB, jobs.popleft(), self._settings.deadlines))
                window -= sent.size if isinstance(sent, _Sent) else 0
            sent = ahead.popleft()
            window += sent.size if isinstance(sent, _Sent) else 0
            yield self._receive(sent)

    def _try_canary(self, job: Job, deadlines: Deadlines) -> Outcome:
        return self._receive(self._send(wire.Kind.CANARY, job, deadlines))

    def _send(self, kind: wire.Kind, job: Job, deadlines: Deadlines) -> _Sent | Outcome:
        assert self._loaded
        encoded = self._loaded.encode(job)
        if isinstance(encoded, Outcome):
            return encoded
        client = self._client or self._connect()
        request = client.send(kind, encoded.payload, deadlines)
        return _Sent(client, request, encoded.interpret, len(encoded.payload))

    def _receive(self, sent: _Sent | Outcome) -> Outcome:
        if isinstance(sent, Outcome):
            return sent
        answer = sent.client.wait(sent.request)
        self._ready = answer.kind == wire.Kind.REPLY
        if not self._ready:
            _log.info("%s", self._about(answer.casualty or f"{self._driver} died"))
            self._transport.crash_count += 1
        outcome = _casualty(answer) or sent.interpret(answer.payload)
        return replace(outcome, log=answer.output, log_marker=answer.marker)

    def _find_canary(self) -> None:
        seconds = self._settings.recovery_seconds
        deadlines = Deadlines(max(self._settings.deadlines.compile, seconds), seconds)
        failed: dict[str, str] = {}
        patience = -1.0
        while True:
            for job in self._engine.canaries():
                operation = job.graphs[0].operations[0].type
                if operation in failed:
                    continue
                outcome = self._try_canary(job, deadlines)
                if outcome.ending is Ending.COMPUTED:
                    self._canary, self._ready = (job, outcome), True
                    return
                if outcome.ending not in _REFUSALS:
                    failed[operation] = outcome.message
                    if not self.load(seconds).awaits_restart:
                        patience = clock.now() + seconds
            if not self._pause(patience):
                break
        if not self._engine.needs_canary:
            self.load(seconds)  # a worker that has been given no canary
            self._ready = True
            return
        reasons = "; ".join(f"{operation}: {message}" for operation, message in failed.items())
        if advice := self._engine.if_no_canary:
            first = next(iter(failed.values()), "it declined each").rstrip(".")
            raise DeviceError(f"{self._driver} runs no small ADD, CONV_2D or MAX_POOL_2D: {first}. {advice}")
        raise DeviceError(
            f"{self._driver} runs no small ADD, CONV_2D or MAX_POOL_2D in any type, "
            f"so it cannot be told from a dead driver ({reasons or 'it declined each'})"
        )

    def _recover(self) -> None:
        seconds, key = self._settings.recovery_seconds, "recovery_timeout"
        try:
            problem = self._await_canary(seconds)
            if problem and self._settings.reboot_seconds and self._reboot(problem):
                seconds, key = self._settings.reboot_seconds, "reboot_timeout"
                problem = self._await_canary(seconds)
        except Replaced as error:
            self.gone = self._about(str(error))
            return
        self._ready, self._crash_count = not problem, self._transport.crash_count
        if problem:
            self.gone = self._about(
                f"{self._driver} did not come back within {seconds:g} s ({key}): {problem}"
            )

    def _await_canary(self, seconds: float) -> str:
        """What is still wrong after `seconds`, or nothing as soon as the canary passes."""
        deadline = clock.now() + seconds
        problem = "the run was stopped"
        _log.info("%s", self._about(f"waiting up to {seconds:g} s for {self._driver} to pass its canary"))
        while not self._closed.is_set():
            try:
                problem = self._canary_problem(self._settings.recovery_seconds)
            except Replaced:
                raise
            except DeviceError as error:
                self._disconnect()
                problem = str(error)
            if not problem or not self._pause(deadline):
                break
        _log.info("%s", self._about(problem or f"{self._driver} is back"))
        return problem

    def _reboot(self, problem: str) -> bool:
        if self._closed.is_set():
            return False
        self._disconnect()
        self._announce(self._about(f"rebooting it, since {problem}"))
        try:
            self._transport.reboot()
        except DeviceError as error:
            self._announce(self._about(f"it cannot be rebooted: {error}"))
            return False
        return True

    def _canary_problem(self, seconds: float) -> str:
        self._mend_link()
        self._transport.attend()
        self.load(seconds)
        if not self._canary:
            return ""
        job, first = self._canary
        outcome = self._try_canary(job, Deadlines(seconds, seconds))
        if outcome.ending is not Ending.COMPUTED:
            return f"its canary failed: {outcome.message}"
        # Against its own first answer: a driver that is merely inexact must still be tested.
        before, after = first.outputs[0].astype(float), outcome.outputs[0].astype(float)
        same = before.shape == after.shape and np.allclose(before, after, atol=1, equal_nan=True)
        return "" if same else "its canary gives another answer than before"

    def _pause(self, deadline: float) -> bool:
        """Waits a moment, and says whether there is time for another try."""
        return not self._closed.wait(_RETRY_PAUSE_SECONDS) and clock.now() < deadline


def _casualty(answer: Answer) -> Outcome | None:
    if not answer.casualty:
        return None
    ending = Ending.TIMED_OUT if answer.kind == wire.Kind.DEADLINE else Ending.CRASHED
    return Outcome(ending, answer.casualty, answer.phase)
