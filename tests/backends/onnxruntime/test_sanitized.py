"""The runner's ONNX Runtime engine and the real library under the sanitizers."""

import random

from harness import api
from harness.backends import Ending
from harness.backends.registry import create_backend
from harness.backends.runner import wire
from harness.backends.runner.engine import Site
from harness.backends.runner.wire import Kind
from harness.devices.transport.local import LocalTransport
from tests.backends.litert.test_sanitized import ask  # noqa: F401
from tests.backends.runner.test_sanitized import ODD_WORDS, runner, with_word  # noqa: F401
from tests.support.cli import ROOT
from tests.support.graphs import entry
from tests.support.onnxruntime import ABI, needs_library
from tests.support.tflite import maximum_twice


@needs_library
def test_whole_truncated_and_corrupt_requests_leave_no_report_and_no_leak(ask, tmp_path):  # noqa: F811
    engine = create_backend(entry(f"{{backend: onnxruntime, abi: {ABI}}}")).engine
    opening = wire.text("onnxruntime") + engine.open_arguments(Site(LocalTransport(tmp_path), ABI), "")
    for size in range(0, len(opening), 4):
        assert "malformed" in wire.PayloadReader(ask(Kind.OPEN, opening[:size], [Kind.LAST_REPLY])).text()
        ask(Kind.OPEN, with_word(opening, size, 0xFFFFFFFF), [Kind.REPLY, Kind.LAST_REPLY])

    loaded = engine.loaded(ask(Kind.OPEN, opening), "")
    rng = random.Random(0)
    (saves_its_graph,) = api.load(ROOT / "specs/functions.mod.py", select="functions_tanh_uint8")
    for kind, case in ((Kind.CANARY, maximum_twice()), (Kind.JOB, saves_its_graph)):
        encoded = loaded.encode(case.job())
        payload = encoded.payload
        assert api.judge(case, encoded.interpret(ask(kind, payload))).status == "pass"
        for size in rng.sample(range(len(payload)), 200):
            assert encoded.interpret(ask(Kind.JOB, payload[:size])).ending is Ending.INEXPRESSIBLE
    encoded = loaded.encode(maximum_twice().job())
    for position in range(0, len(encoded.payload), 4):
        for word in ODD_WORDS:
            encoded.interpret(ask(Kind.JOB, with_word(encoded.payload, position, word)))
