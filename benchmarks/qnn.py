"""The quick suite through `harness run` on `qnn-htp`, and a bare loop over the same models."""

import pickle
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from importlib.util import find_spec

from benchmarks.commands import HARNESS
from benchmarks.rows import Measured, Row, Settings, Skipped, at_least
from harness import api
from harness.backends import Unwritable, export_model
from harness.results.folder import RunFolder

_NAME = "The quick suite on `qnn-htp`, without sweeps"
_WRITTEN = "not sweep"  # the emulator's time on a few large cases would hide the harness's own
_PROCESSES = 2

# It imports nothing of ours. A model that is refused, or fails, has cost what it cost.
_BARE_LOOP = """
import os, pickle, sys
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime as ort, onnxruntime_qnn as qnn
ort.register_execution_provider_library(qnn.EP_NAME, qnn.get_library_path())
devices = [device for device in ort.get_ep_devices() if device.ep_name == qnn.EP_NAME]
options = {"backend_path": qnn.get_qnn_htp_path(), "soc_model": "57", "offload_graph_io_quantization": "0"}
first = None
for content, feeds in pickle.load(sys.stdin.buffer):
    settings = ort.SessionOptions()
    settings.intra_op_num_threads = 1
    settings.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    settings.add_provider_for_devices(devices, options)
    try:
        session = ort.InferenceSession(content, settings, enable_fallback=0)
        first = first or session  # which keeps the libraries loaded
        for feed in feeds:
            session.run(None, feed)
    except Exception:
        pass
"""


def measure(settings: Settings) -> Iterator[Row]:
    if not find_spec("onnxruntime_qnn"):
        yield Skipped(_NAME, 'install the extra: pip install ".[qnn]"')
        return
    cases, ours, peer = api.load(select=_WRITTEN), [], []
    for number in range(settings.repeats):
        out = settings.scratch / f"run{number}"
        started = time.perf_counter()
        command = [
            *HARNESS,
            "run",
            "-k",
            _WRITTEN,
            "--device",
            "qnn-htp",
            "-j",
            str(_PROCESSES),
            "--out",
            str(out),
        ]
        subprocess.run(
            command, cwd=settings.scratch, capture_output=True, check=False
        )  # it has real failures
        ours.append(len(cases) / (time.perf_counter() - started))
        results = RunFolder(out).read_results()
        if sum(result.status != "lost" for result in results) != len(cases):
            raise RuntimeError(f"not all of the {len(cases)} cases have a result")
        fatal = {result.case for result in results if result.status in ("crash", "timeout")}  # to a bare loop
        peer.append(len(cases) / _bare_seconds(settings, [case for case in cases if case.name not in fatal]))
    beside, note = "a bare loop over the same models", f"{len(cases):,} cases, {_PROCESSES} processes"
    yield Measured(
        _NAME, statistics.median(ours), statistics.median(peer), "cases/s", beside, at_least(0.7), note
    )


def _bare_seconds(settings: Settings, cases: list[api.Case]) -> float:
    """The models are written beforehand, and dealt in turn so that slow neighbours are shared."""
    models = []
    for case in cases:
        try:
            sets = [export_model(job, "onnx") for job in case.job().each_set()]
        except Unwritable:
            continue
        for content in dict.fromkeys(each.content for each in sets):
            models.append((content, [each.inputs for each in sets if each.content == content]))
    files = [settings.scratch / f"models{number}" for number in range(_PROCESSES)]
    for number, file in enumerate(files):
        file.write_bytes(pickle.dumps(models[number::_PROCESSES]))
    started, loops = time.perf_counter(), []
    for file in files:
        with file.open("rb") as given:
            quiet = subprocess.DEVNULL
            loops.append(
                subprocess.Popen([sys.executable, "-c", _BARE_LOOP], stdin=given, stdout=quiet, stderr=quiet)
            )
    if any([loop.wait() for loop in loops]):  # noqa: C419 (it waits for each)
        raise RuntimeError("a bare loop died")
    return time.perf_counter() - started
