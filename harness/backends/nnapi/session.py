"""Keeps one driver usable through a run: starts the runner, and recovers from crashes and broken links."""

import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from harness.backends.base import Ending, Outcome
from harness.backends.nnapi.canaries import canaries
from harness.backends.nnapi.encoding import Unencodable, encode_job
from harness.backends.nnapi.replies import interpret
from harness.backends.nnapi.runtime import Runtime
from harness.backends.nnapi.settings import Settings
from harness.backends.runner import wire
from harness.backends.runner.client import Request, RunnerClient, find_runner
from harness.devices.config import Deadlines
from harness.devices.stream import LinkError
from harness.devices.transport import Transport
from harness.errors import DeviceError
from harness.ir import Job

_OPEN_SECONDS = 30.0
_RETRY_PAUSE_SECONDS = 0.2
_LINK_FAILURES_PER_JOB = 3


class Session:
    def __init__(self, transport: Transport, settings: Settings) -> None:
        self.abi, self._binary = find_runner(transport, settings.abi)
        self._transport = transport
        self._settings = settings
        self._closed = threading.Event()
        self._client: RunnerClient | None = None
        self._library = ""
        self._driver = ""
        self._level = 0
        self._canary: tuple[Job, Outcome] | None = None
        self._ready = False
        self._gone = ""

    def describe(self, seconds: float = _OPEN_SECONDS) -> Runtime:
        """Starts a fresh worker, on the chosen driver if there is one, and asks what the runtime has."""
        client = self._client or self._connect()
        arguments = wire.text(self._library) + wire.text(self._driver)
        answer = client.wait(client.send(wire.Kind.OPEN, arguments, Deadlines(seconds, seconds)))
        runtime = Runtime.from_answer(answer, Path(self._library).name)
        self._level = runtime.level
        if self._driver:
            runtime.choose(self._driver)
        return runtime

    def begin(self, driver: str) -> Runtime:
        self._driver = driver
        self._transport.attend(self)
        runtime = self.describe()
        self._find_canary()
        return runtime

    def run_many(self, jobs: Sequence[Job]) -> Iterator[Outcome]:
        waiting = deque(jobs)
        link_failures = 0
        while waiting:
            if not self._ready and not self._gone:
                self._recover()
            if self._gone:
                yield from (Outcome(Ending.LOST, self._gone) for _ in waiting)
                return
            try:
                for outcome in self._pipeline(list(waiting)):
                    waiting.popleft()
                    link_failures = 0
                    yield outcome
            except LinkError as error:
                self._disconnect()
                link_failures += 1
                if link_failures == _LINK_FAILURES_PER_JOB:
                    waiting.popleft()
                    link_failures = 0
                    yield Outcome(Ending.LOST, f"the link broke each time that this case was sent: {error}")

    def close(self) -> None:
        self._closed.set()
        self._disconnect()
        self._transport.release(self)

    def _connect(self) -> RunnerClient:
        library = self._settings.library
        if isinstance(library, Path) and not library.is_file():
            raise DeviceError(f"its library, {library}, does not exist")
        self._library = self._transport.install(library) if isinstance(library, Path) else library
        self._client = RunnerClient(self._transport, self._binary, self._settings.environment)
        return self._client

    def _disconnect(self) -> None:
        client, self._client, self._ready = self._client, None, False
        if client:
            client.close()

    def _pipeline(self, jobs: Sequence[Job]) -> Iterator[Outcome]:
        """Sends every job at once. Stops after one that took the worker with it, blaming that one alone."""
        client = self._client or self._connect()
        requests: list[Request | Outcome] = []
        for job in jobs:
            try:
                requests.append(client.send(wire.Kind.JOB, encode_job(job), self._settings.deadlines))
            except Unencodable as error:
                requests.append(Outcome(Ending.INEXPRESSIBLE, f"{error}; the limit is ours"))
        for job, request in zip(jobs, requests, strict=True):
            if isinstance(request, Outcome):
                yield request
                continue
            answer = client.wait(request)
            self._ready = answer.kind == wire.Kind.REPLY
            yield interpret(answer, job, self._level)
            if not self._ready:
                return

    def _try_canary(self, job: Job, deadlines: Deadlines) -> Outcome:
        client = self._client or self._connect()
        return interpret(
            client.wait(client.send(wire.Kind.CANARY, encode_job(job), deadlines)), job, self._level
        )

    def _find_canary(self) -> None:
        seconds = self._settings.recovery_seconds
        deadlines = Deadlines(max(self._settings.deadlines.compile, seconds), seconds)
        failed: dict[str, str] = {}
        patience = 0.0
        while True:
            for job in canaries():
                operation = job.graphs[0].operations[0].type
                if operation in failed:
                    continue
                outcome = self._try_canary(job, deadlines)
                if outcome.ending is Ending.COMPUTED:
                    self._canary, self._ready = (job, outcome), True
                    return
                if outcome.ending not in (Ending.DECLINED, Ending.INEXPRESSIBLE):
                    failed[operation] = outcome.message
                    self.describe(seconds)
                    # Before API 30 nothing waits for a driver's restart, and meanwhile it refuses everything.
                    patience = time.monotonic() + seconds * (self._level < 30)
            if not self._pause(patience):
                break
        reasons = "; ".join(f"{operation}: {message}" for operation, message in failed.items())
        raise DeviceError(
            f"{self._driver} runs no small ADD, CONV_2D or MAX_POOL_2D in any type, "
            f"so it cannot be told from a dead driver ({reasons or 'it declined each'})"
        )

    def _recover(self) -> None:
        seconds = self._settings.recovery_seconds
        deadline = time.monotonic() + seconds
        problem = "the run was stopped"
        while not self._closed.is_set():
            try:
                problem = self._canary_problem(seconds)
            except DeviceError as error:
                self._disconnect()
                problem = str(error)
            self._ready = not problem
            if self._ready:
                return
            if not self._pause(deadline):
                break
        self._gone = f"{self._driver} did not come back within {seconds:g} s (recovery_timeout): {problem}"

    def _canary_problem(self, seconds: float) -> str:
        assert self._canary
        job, first = self._canary
        self._transport.attend(self)
        self.describe(seconds)
        outcome = self._try_canary(job, Deadlines(seconds, seconds))
        if outcome.ending is not Ending.COMPUTED:
            return f"its canary failed: {outcome.message}"
        # Against its own first answer: a driver that is merely inexact must still be tested.
        before, after = first.outputs[0].astype(float), outcome.outputs[0].astype(float)
        same = before.shape == after.shape and np.allclose(before, after, atol=1, equal_nan=True)
        return "" if same else "its canary gives another answer than before"

    def _pause(self, deadline: float) -> bool:
        """Waits a moment, and says whether there is time for another try."""
        return not self._closed.wait(_RETRY_PAUSE_SECONDS) and time.monotonic() < deadline
