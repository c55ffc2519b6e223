"""The runner's LiteRT engine and the real library under AddressSanitizer and UndefinedBehaviorSanitizer."""

import contextlib

import pytest

from harness import api
from harness.backends import Ending
from harness.backends.registry import create_backend
from harness.backends.runner import wire
from harness.backends.runner.client import RunnerClient
from harness.backends.runner.engine import Site
from harness.backends.runner.wire import Kind
from harness.devices.config import Deadlines
from harness.devices.transport.local import LocalTransport
from tests.backends.runner.test_sanitized import ODD_WORDS, runner, with_word  # noqa: F401
from tests.support.graphs import entry


@pytest.fixture
def ask(runner, tmp_path):  # noqa: F811
    with contextlib.closing(RunnerClient(LocalTransport(tmp_path), runner, {})) as client:

        def ask(kind, payload, answered=(Kind.REPLY,)):
            answer = client.wait(client.send(kind, payload, Deadlines()))
            assert answer.kind in answered, (answer.casualty, answer.output[-3000:])
            return answer.payload

        yield ask
    # The worker's leak check runs as it exits, and a leak makes the runner's status 1.
    assert client._stream._wait() == 0


def test_whole_truncated_and_corrupt_requests_leave_no_report_and_no_leak(ask, specs):
    engine = create_backend(entry("{backend: litert, accelerator: cpu, precision: fp16}")).engine
    transport = LocalTransport(specs)
    opening = wire.text("litert") + engine.open_arguments(Site(transport, transport.abis[0]), "")
    for size in range(0, len(opening), 4):
        assert "malformed" in wire.PayloadReader(ask(Kind.OPEN, opening[:size], [Kind.LAST_REPLY])).text()
        ask(Kind.OPEN, with_word(opening, size, 0xFFFFFFFF), [Kind.REPLY, Kind.LAST_REPLY])

    loaded = engine.loaded(ask(Kind.OPEN, opening), "")
    for case, ending in zip(api.load(specs), (Ending.COMPUTED, Ending.FALLBACK), strict=True):
        encoded = loaded.encode(case.job())
        payload = encoded.payload
        kind = Kind.CANARY if ending is Ending.COMPUTED else Kind.JOB
        assert encoded.interpret(ask(kind, payload)).ending is ending
        for size in range(len(payload)):
            assert encoded.interpret(ask(Kind.JOB, payload[:size])).ending is Ending.INEXPRESSIBLE
        # Every word that the runner reads, and the model's header. The rest is for LiteRT to check.
        model_end = 8 + int.from_bytes(payload[4:8], "little")
        for position in [*range(0, 16, 4), *range(model_end, len(payload), 4)]:
            for word in ODD_WORDS:
                encoded.interpret(ask(Kind.JOB, with_word(payload, position, word)))
