"""The host build of the runner under AddressSanitizer and UndefinedBehaviorSanitizer."""

import os
import random
import struct
import subprocess
from pathlib import Path

import pytest

from harness import api
from harness.backends import Ending
from harness.backends.nnapi.encoding import encode_job
from harness.backends.nnapi.replies import interpret
from harness.backends.registry import create_backend
from harness.backends.runner import build, wire
from harness.backends.runner.client import RunnerClient
from harness.backends.runner.engine import Site
from harness.backends.runner.wire import FrameDecoder, Kind, encode_frame, encode_header
from harness.devices.config import Deadlines
from harness.devices.transport.adb.discovery import survey
from harness.devices.transport.adb.phone import Phone
from harness.devices.transport.adb.server import AdbServer
from harness.engine.modes import case_in_mode
from harness.ir.modes import Mode
from tests.support import tflite
from tests.support.cli import call_in_lab
from tests.support.features import feature_cases
from tests.support.graphs import entry
from tests.support.lab import needs_lab

ODD_WORDS = (0, 1, 3, 0x7FFFFFFF, 0xFFFFFFFF)
DEADLINES = struct.pack("<II", 20_000, 20_000)
OPEN = encode_frame(Kind.OPEN, 1, DEADLINES + wire.text("nnapi") + wire.text("libabsent.so") + wire.text(""))


@pytest.fixture(scope="module")
def runner(tmp_path_factory):
    binary = tmp_path_factory.mktemp("sanitized") / "npu-runner"
    flags = ["-g", "-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-no-pie"]
    trial = subprocess.run(["sh", "-c", f"echo 'int main(){{}}' | cc {' '.join(flags)} -xc - -o '{binary}'"])
    if trial.returncode and os.environ.get("CI") != "true":
        pytest.skip("it needs a C compiler with the sanitizers, such as gcc")
    subprocess.run(["cc", *flags, *build.WARNINGS, *build.c_files(), "-ldl", "-o", binary], check=True)
    return binary


def feed(runner, data):
    done = subprocess.run([runner], input=data, capture_output=True, timeout=60)
    assert done.stderr == b""
    decoder = FrameDecoder()
    decoder.feed(done.stdout)
    frames = [frame for frame in iter(decoder.take, None) if frame.kind != Kind.PHASE]
    assert Kind.LOG not in [frame.kind for frame in frames], frames
    return done.returncode, frames


def flipped(data, position):
    return data[:position] + bytes([data[position] ^ 1]) + data[position + 1 :]


def test_it_ends_quietly_with_its_input(runner):
    assert feed(runner, b"") == (0, [])


def test_it_reports_a_library_that_does_not_load(runner):
    code, [reply] = feed(runner, OPEN)
    assert (code, reply.kind, reply.request) == (0, Kind.LAST_REPLY, 1)
    assert "libabsent.so" in wire.PayloadReader(reply.payload).text()


def test_a_job_without_a_worker_is_dropped(runner):
    assert feed(runner, encode_frame(Kind.JOB, 1, DEADLINES)) == (0, [])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        *[(OPEN[:size], b"the stream ended inside a frame") for size in (1, 23, 24, len(OPEN) - 1)],
        (encode_header(Kind.JOB, 1, wire.MAX_PAYLOAD, 0) + b"little", b"the stream ended inside a frame"),
        (encode_header(Kind.JOB, 1, wire.MAX_PAYLOAD + 1, 0), b"a frame is over the size limit"),
        (encode_header(Kind.JOB, 1, 0xFFFFFFFF, 0), b"a frame is over the size limit"),
        (flipped(OPEN, 0), b"a frame does not start with the magic number"),
        (flipped(OPEN, 4), b"a frame has another protocol version"),
        (flipped(OPEN, 13), b"a frame's header is damaged"),
        (flipped(OPEN, 30), b"a frame's payload is damaged"),
        (encode_frame(Kind.REPLY, 1, DEADLINES), b"a frame is not a request"),
        (encode_frame(Kind.OPEN, 1, b""), b"a frame is not a request"),
    ],
    ids=range(13),
)
def test_a_bad_frame_ends_it_with_a_reason(runner, data, message):
    assert feed(runner, data) == (2, [(Kind.FATAL, 0, message)])


@pytest.mark.parametrize(
    "arguments", [b"", b"\xff" * 4, wire.blob(b"no terminator"), wire.text("nnapi"), wire.text("tflite")]
)
def test_a_malformed_open_is_refused(runner, arguments):
    _, [reply] = feed(runner, encode_frame(Kind.OPEN, 1, DEADLINES + arguments))
    assert wire.PayloadReader(reply.payload).text() == "the request is malformed"


def test_an_unknown_engine_is_refused(runner):
    _, [reply] = feed(runner, encode_frame(Kind.OPEN, 1, DEADLINES + wire.text("abacus")))
    assert wire.PayloadReader(reply.payload).text() == "the runner has no such engine"


def connect(binary):
    (info,) = survey(AdbServer())
    phone = Phone(info)
    client = RunnerClient(phone, Path(binary), {})

    def ask(kind, payload, kinds=(Kind.REPLY,)):
        answer = client.wait(client.send(kind, payload, Deadlines()))
        assert answer.kind in kinds, (answer.casualty, answer.output[-3000:])
        return answer.payload

    return phone, client, ask


def finish(client):
    # The worker's leak check runs as it exits, and a leak makes the runner's status 1.
    code, output = client._stream.finish()
    assert code == 0, output


def with_word(payload, position, word):
    return payload[:position] + word.to_bytes(4, "little") + payload[position + 4 :]


def run_whole_and_damaged_jobs(binary):
    _, client, ask = connect(binary)
    ask(Kind.OPEN, wire.text("nnapi") + wire.text("libneuralnetworks.so") + wire.text("lab-npu"))
    rng = random.Random(0)
    for number, case in enumerate(feature_cases()):
        job, payload = case.job(), encode_job(case.job())
        outcome = interpret(ask(Kind.JOB if number else Kind.CANARY, payload), job, 1000008)
        assert api.judge(case, outcome).status == "pass", (case.name, outcome.message)
        for size in rng.sample(range(len(payload)), 30):
            assert interpret(ask(Kind.JOB, payload[:size]), job, 1000008).ending is not Ending.COMPUTED
        for position in rng.sample(range(0, len(payload), 4), 30):
            ask(Kind.JOB, with_word(payload, position, rng.choice(ODD_WORDS)))
    finish(client)


@needs_lab
def test_whole_truncated_and_corrupt_jobs_leave_no_report_and_no_leak(runner):
    call_in_lab(run_whole_and_damaged_jobs, arguments=[runner])


def run_every_mode(binary):
    _, client, ask = connect(binary)
    ask(Kind.OPEN, wire.text("nnapi") + wire.text("libneuralnetworks.so") + wire.text("lab-npu"))
    rng = random.Random(0)
    for mode in Mode:
        for case in filter(None, (case_in_mode(case, mode) for case in feature_cases())):
            case = case.followed_by([case])
            job = case.job(mode)
            payload = encode_job(job)
            outcome = interpret(ask(Kind.JOB, payload), job, 1000008)
            assert api.judge(case, outcome).status == "pass", (mode, case.name, outcome.message)
            # The mode, its token, the outputs' room and the input sets end the payload.
            for position in rng.sample(range(len(payload) - 100, len(payload), 4), 4):
                assert (
                    interpret(ask(Kind.JOB, payload[:position]), job, 1000008).ending is not Ending.COMPUTED
                )
                ask(Kind.JOB, with_word(payload, position, rng.choice(ODD_WORDS)))
    finish(client)


@needs_lab
def test_every_mode_leaves_no_report_and_no_leak(runner):
    call_in_lab(run_every_mode, arguments=[runner])


def run_whole_and_damaged_models(binary, delegate):
    phone, client, ask = connect(binary)
    keys = f"{{backend: tflite, adb: {{}}, library: libtensorflowlite_c.so, delegate: {delegate}}}"
    engine = create_backend(entry(keys)).engine
    opening = wire.text("tflite") + engine.open_arguments(Site(phone, ""), "lab-npu")
    for size in range(0, len(opening), 4):
        ask(Kind.OPEN, opening[:size], [Kind.LAST_REPLY])
    for position in range(0, len(opening), 4):
        ask(Kind.OPEN, with_word(opening, position, 0xFFFFFFFF), [Kind.REPLY, Kind.LAST_REPLY])
    rng = random.Random(0)
    cases = {tflite.add_inside_if: "fallback", tflite.add: "pass", tflite.maximum: "pass"}
    for make, status in cases.items():
        encoded = engine.loaded(ask(Kind.OPEN, opening), "lab-npu").encode(make().job())
        payload = encoded.payload
        outcome = encoded.interpret(ask(Kind.CANARY if status == "pass" else Kind.JOB, payload))
        assert api.judge(make(), outcome).status == status, outcome.message
        for size in [
            *range(16),
            *rng.sample(range(len(payload)), 20),
            *range(len(payload) - 40, len(payload)),
        ]:
            assert encoded.interpret(ask(Kind.JOB, payload[:size])).ending is Ending.INEXPRESSIBLE
        # Every word that the runner reads, and the model's header. The rest is for TFLite to check.
        model_end = 8 + int.from_bytes(payload[4:8], "little")
        for position in [*range(0, 16, 4), *range(model_end, len(payload), 4)]:
            for word in ODD_WORDS:
                # That word would run the IF, and TFLite's NNAPI delegate writes to NULL in a branch.
                if (status, position, word) != ("fallback", 0, 3):
                    ask(Kind.JOB, with_word(payload, position, word))
            if status == "fallback":  # its many partitions leak descriptors, and the worker would retire
                ask(Kind.OPEN, opening)
    finish(client)


@needs_lab
@pytest.mark.parametrize("delegate", ["nnapi", "external"])
def test_whole_truncated_and_corrupt_tflite_jobs_leave_no_report_and_no_leak(runner, delegate):
    tflite.c_library()
    if delegate == "external":
        delegate = f"{tflite.external_delegate()}, delegate_options: {{offset: 0, fault: none}}"
    call_in_lab(run_whole_and_damaged_models, arguments=[runner, delegate])
