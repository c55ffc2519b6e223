"""Small cases on lab phones and boards. Each row starts a lab, where this module runs again to time them."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.rows import Measured, Row, Settings, Skipped, at_least
from benchmarks.whole_run import timed_run
from harness.backends.nnapi.encoding import encode_job
from harness.formats.cases import write_cases
from harness.ir import Case, DataType, Graph, Lifetime, Operand, Operation, TensorType

_PROJECT = Path(__file__).resolve().parents[1]
_LAB_FAILED = 125
_CASES_PER_FILE = 100
_INSTANT_CASES, _PEER_CASES = 20_000, 20
_RACK_PHONES, _RACK_CASES, _RACK_SLEEP = 8, 6_000, 0.02
_ON_PHONE, _ON_BOARD = "/data/local/tmp/case", "/tmp/case"
_CONFIG = """devices:
  one: {backend: nnapi, adb: {serial: LAB0001}}
  all: {backend: nnapi, adb: {}}
  board: {backend: nnapi, ssh: board1}
"""

_Rates = list[float]  # ours, then each peer's, in cases a second


def small_cases(settings: Settings) -> Row:
    name = "Small cases on a lab phone whose driver takes no time"
    rates = _in_lab(settings, _beside_push_and_pull, 0, "--phones", 1)
    if isinstance(rates, str):
        return Skipped(name, rates)
    ours, peer, command = rates
    note = (
        f"{_INSTANT_CASES:,} cases, start-up and reports included. "
        f"The `adb` command is quicker, at {command:.1f} cases/s, a ratio of {ours / command:.0f}x"
    )
    beside = "push, shell and pull for each case, by adbutils"
    return Measured(name, ours, peer, "cases/s", beside, at_least(200), note)


def small_cases_over_ssh(settings: Settings) -> Row:
    name = "Small cases on a lab board whose driver takes no time"
    rates = _in_lab(settings, _beside_copies, 0, "--phones", 0, "--boards", 1)
    if isinstance(rates, str):
        return Skipped(name, rates)
    ours, peer, shared = rates
    note = (
        f"{_INSTANT_CASES:,} cases, start-up, logins and reports included. Over one shared connection "
        f"(ControlMaster) the peer does {shared:.1f} cases/s, a ratio of {ours / shared:.0f}x"
    )
    beside = "a copy, a command and a copy back for each case, by `ssh`"
    return Measured(name, ours, peer, "cases/s", beside, at_least(100), note)


def rack(settings: Settings) -> Row:
    name = f"{_RACK_PHONES} lab phones whose driver sleeps {_RACK_SLEEP * 1000:g} ms a case"
    rates = _in_lab(settings, _beside_one_phone, _RACK_SLEEP, "--phones", _RACK_PHONES)
    if isinstance(rates, str):
        return Skipped(name, rates)
    ours, peer = rates
    note = f"{_RACK_CASES:,} cases, start-up and reports included"
    return Measured(name, ours, peer, "cases/s", "1 such phone", at_least(7), note)


def _in_lab(
    settings: Settings, timing: Callable[[Path, int], _Rates], sleep: float, *machines: str | int
) -> _Rates | str:
    """What `timing` returns there, or why the lab did not start."""
    lab = [_PROJECT / "scripts/lab", *machines, "--devices", "none", "--adder", sleep]
    inside = [sys.executable, "-m", __name__, timing.__name__, settings.scratch, settings.repeats]
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
    done = subprocess.run(
        list(map(str, [*lab, "--", *inside])),
        capture_output=True,
        text=True,
        cwd=_PROJECT,
        env={**os.environ, "PATH": path},
    )
    if done.returncode == _LAB_FAILED:
        return " ".join(done.stderr.split())
    if done.returncode:
        raise RuntimeError(f"the timing failed in the lab:\n{done.stderr}")
    return list(json.loads(done.stdout))


# What follows runs in the lab.


def _beside_push_and_pull(scratch: Path, repeats: int) -> _Rates:
    cases = _prepare(scratch, _INSTANT_CASES)
    ours = statistics.median(_rate(scratch, cases, _INSTANT_CASES, "one") for _ in range(repeats))
    return [ours, _round_trips(_by_adbutils, scratch), _round_trips(_by_command, scratch)]


def _beside_copies(scratch: Path, repeats: int) -> _Rates:
    cases = _prepare(scratch, _INSTANT_CASES, "board")
    ours = statistics.median(_rate(scratch, cases, _INSTANT_CASES, "board") for _ in range(repeats))
    shared = ["-oControlMaster=auto", "-oControlPersist=5", f"-oControlPath={scratch}/control"]
    return [ours, *(_round_trips(partial(_by_ssh, options), scratch) for options in ([], shared))]


def _beside_one_phone(scratch: Path, repeats: int) -> _Rates:
    cases = _prepare(scratch, _RACK_CASES)
    ours = statistics.median(_rate(scratch, cases, _RACK_CASES, "all") for _ in range(repeats))
    return [ours, _rate(scratch, cases, _RACK_CASES, "one")]  # once, since it is long and nearly all sleep


def addition(seed: int) -> Case:
    """An ADD of 256 numbers to 256 others."""
    tensor = TensorType(DataType.TENSOR_FLOAT32, (1, 8, 8, 4))
    a, b = np.random.default_rng(seed).standard_normal((2, tensor.size), np.float32)
    operands = (
        Operand("a", tensor, Lifetime.INPUT, a.tobytes()),
        Operand("b", tensor, Lifetime.INPUT, b.tobytes()),
        Operand("activation", TensorType(DataType.INT32), Lifetime.CONSTANT, bytes(4)),
        Operand("sum", tensor, Lifetime.OUTPUT, (a + b).tobytes()),
    )
    return Case(f"add_{seed}", (Graph(operands, (Operation("ADD", (0, 1, 2), (3,)),), (0, 1), (3,)),))


def _prepare(scratch: Path, count: int, device: str = "all") -> Path:
    """Writes the cases. A first run then waits for the devices to boot, and leaves the runner on them."""
    folder = scratch / f"{device}{count}"
    folder.mkdir()
    for start in range(0, count, _CASES_PER_FILE):
        write_cases(map(addition, range(start, start + _CASES_PER_FILE)), folder / f"{start:06}.cases.json")
    (scratch / "devices.yaml").write_text(_CONFIG)
    _rate(scratch, folder, count, device)
    return folder


def _rate(scratch: Path, cases: Path, count: int, device: str) -> float:
    seconds, statuses = timed_run(scratch, cases, "--device", device)
    if statuses != {"pass": count}:
        raise RuntimeError(f"not all {count} cases passed: {dict(statuses)}")
    return count / seconds


def _round_trips(way: Callable[[Path, Path], None], scratch: Path) -> float:
    """Cases a second. The shell only copies the file, so this pays for no runtime and no judging."""
    job, back, times = scratch / "job", scratch / "back", []
    job.write_bytes(encode_job(addition(0).job()))
    for _ in range(_PEER_CASES):
        back.unlink(missing_ok=True)
        started = time.perf_counter()
        way(job, back)
        times.append(time.perf_counter() - started)
        if back.read_bytes() != job.read_bytes():
            raise RuntimeError("a file came back changed")
    return 1 / statistics.median(times)


def _by_adbutils(job: Path, back: Path) -> None:
    import adbutils

    phone = adbutils.adb.device("127.0.0.1:5601")
    phone.sync.push(job, _ON_PHONE)
    phone.shell(["cp", _ON_PHONE, f"{_ON_PHONE}.out"])
    phone.sync.pull_file(f"{_ON_PHONE}.out", str(back))


def _by_command(job: Path, back: Path) -> None:
    for words in (
        ("push", str(job), _ON_PHONE),
        ("shell", "cp", _ON_PHONE, f"{_ON_PHONE}.out"),
        ("pull", f"{_ON_PHONE}.out", str(back)),
    ):
        subprocess.run(["adb", *words], check=True, stdin=subprocess.DEVNULL, capture_output=True)


def _by_ssh(options: list[str], job: Path, back: Path) -> None:
    """`cat` makes the copies, which takes fewer round trips than `scp`."""

    def run(command: str, stdin: bytes = b"") -> bytes:
        ssh = ["ssh", *options, "board1", command]
        return subprocess.run(ssh, input=stdin, stdout=subprocess.PIPE, check=True).stdout

    run(f"cat >{_ON_BOARD}", job.read_bytes())
    run(f"cp {_ON_BOARD} {_ON_BOARD}.out")
    back.write_bytes(run(f"cat {_ON_BOARD}.out"))


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](Path(sys.argv[2]), int(sys.argv[3]))))
