"""A session's pipelining, over a transport that plays the runner's part."""

import pickle
import struct

import pytest

from harness.backends import Ending, Outcome
from harness.backends.registry import create_backend
from harness.backends.runner import session as sessions
from harness.backends.runner.engine import Driver, Encoded, Engine, Loaded
from harness.backends.runner.session import RunnerSession
from harness.backends.runner.wire import FrameDecoder, Kind, encode_frame
from harness.devices.stream import LinkError
from harness.devices.transport.base import Transport
from tests.support.graphs import entry

SIZE = 100


class Echo(Engine, Loaded):
    """Its jobs are numbers, and its outcomes name them."""

    name, needs_canary, drivers = "echo", False, (Driver("echo", "other"),)

    def open_arguments(self, site, driver):
        return b""

    def loaded(self, reply, driver):
        return self

    def canaries(self):
        return ()

    def encode(self, job):
        return Encoded(bytes([job]) * SIZE, lambda reply: Outcome(Ending.COMPUTED, str(reply[0])))


class Link(Transport):
    """It is its own stream. The job `fatal` breaks it, and answers that were not yet read go with it."""

    abis = ("linux-x86_64",)

    def __init__(self, fatal=None):
        self.details, self.most_unanswered = {}, 0
        self._fatal = fatal

    def install(self, file):
        return ""

    def install_folder(self, files):
        return ""

    def start(self, command, environment):
        self._requests, self._answers, self._broken = FrameDecoder(), [], False
        return self

    def send(self, data):
        self._requests.feed(data)
        kind, request, payload = self._requests.take()
        job = payload[struct.calcsize("<II") :]
        self._broken |= kind == Kind.JOB and job[0] == self._fatal
        self._answers.append(encode_frame(Kind.REPLY, request, job))
        self.most_unanswered = max(self.most_unanswered, len(self._answers))

    def receive(self, timeout):
        if self._broken:
            raise LinkError("the phone panicked")
        return self._answers.pop(0)

    def close(self):
        pass


def run_on(link, count):
    session = RunnerSession(link, create_backend(entry("{backend: nnapi}")).settings, Echo())
    session.begin()
    return [
        each.message if each.ending is Ending.COMPUTED else each.ending
        for each in session.run_many(range(count))
    ]


def test_only_the_job_that_breaks_the_link_is_lost_though_earlier_answers_went_with_it():
    assert run_on(Link(fatal=3), 6) == ["0", "1", "2", Ending.LOST, "4", "5"]


@pytest.mark.parametrize(("window", "ahead"), [(1, 1), (3 * SIZE, 3), (100 * SIZE, 10)])
def test_jobs_are_sent_ahead_up_to_a_size(monkeypatch, window, ahead):
    monkeypatch.setattr(sessions, "_WINDOW_BYTES", window)
    link = Link()
    assert run_on(link, 10) == list("0123456789")
    assert link.most_unanswered == ahead


@pytest.mark.parametrize(
    "keys",
    [
        "{backend: nnapi, adb: {}}",
        "{backend: tflite, adb: {}, library: libtflite.so, delegate: nnapi}",
        "{backend: litert, adb: {}, library: libLiteRt.so, accelerator: npu}",
    ],
)
def test_an_unopened_backend_can_be_pickled_and_is_closed_apart(keys):
    backend = create_backend(entry(keys))
    backend.close()
    twin = pickle.loads(pickle.dumps(backend))
    assert twin.settings == backend.settings
    assert not twin._closed.is_set()
