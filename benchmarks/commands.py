"""What a command costs: time by the clock, CPU time over all its processes, and its largest process."""

import contextlib
import json
import os
import shutil
import statistics
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import harness

HARNESS = (sys.executable, "-m", "harness")
SMALL_SPEC = """
x = Input("x", ("TENSOR_FLOAT32", [2]))
y = Input("y", ("TENSOR_FLOAT32", [2]))
total = Output("total", ("TENSOR_FLOAT32", [2]))
Model().Operation("ADD", x, y, 0).To(total)
Example({x: [1, 2], y: [3, 4], total: [4, 6]})
"""
# A child's peak starts from its parent's size, so a small Python stands between.
_METER = """
import json, os, sys, time
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
started = time.perf_counter()
_, status, used = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(json.dumps([time.perf_counter() - started, used.ru_utime + used.ru_stime, used.ru_maxrss]))
sys.exit(bool(status))
"""
_PEAK_PER_MIB = 1 << (20 if sys.platform == "darwin" else 10)


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mib: float


class CommandFailed(Exception):
    """Its message is the last line that the command printed."""


def cost_of(command: Sequence[str | Path], cwd: Path) -> Cost:
    done = subprocess.run(
        [sys.executable, "-S", "-c", _METER, *command], cwd=cwd, capture_output=True, text=True
    )
    if done.returncode:
        raise CommandFailed("".join(done.stderr.strip().splitlines()[-1:]))
    seconds, cpu_seconds, peak = json.loads(done.stdout)
    return Cost(seconds, cpu_seconds, peak / _PEAK_PER_MIB)


def cost_on_reference(scratch: Path, *arguments: str | Path) -> Cost:
    return cost_on("reference", scratch, *arguments)


def cost_on(device: str, scratch: Path, *arguments: str | Path) -> Cost:
    """Of `harness run`, which fails unless every case passes."""
    out = scratch / "run"
    try:
        return cost_of([*HARNESS, "run", *arguments, "--device", device, "--out", out], scratch)
    finally:
        shutil.rmtree(out, ignore_errors=True)


def median(costs: Sequence[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def small_spec(scratch: Path) -> Path:
    path = scratch / "add.mod.py"
    path.write_text(SMALL_SPEC)
    return path


@contextlib.contextmanager
def as_installed(scratch: Path) -> Iterator[None]:
    """Commands get compiled modules, as an installed package has."""
    paths = [str(Path(harness.__file__).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
    changes = {
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTHONPYCACHEPREFIX": str(scratch / "compiled"),
        "PYTHONPATH": os.pathsep.join(paths),
    }
    with mock.patch.dict(os.environ, changes):
        compile_all = [sys.executable, "-m", "compileall", "-q", *harness.__path__]
        subprocess.run(compile_all, check=True)
        cost_on_reference(scratch, small_spec(scratch))
        yield
