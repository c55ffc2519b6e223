"""Times `harness run` from its start to its exit, and checks that it did all the work."""

import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from harness.results.folder import RunFolder


def timed_run(scratch: Path, *arguments: str | Path) -> tuple[float, Counter[str]]:
    """Seconds, and how many results have each status."""
    with tempfile.TemporaryDirectory(dir=scratch) as parent:
        out = Path(parent, "run")
        command = [sys.executable, "-m", "harness", "run", *map(str, arguments), "--out", str(out)]
        started = time.perf_counter()
        done = subprocess.run(command, capture_output=True, text=True, cwd=scratch)
        seconds = time.perf_counter() - started
        if done.returncode > 1:
            raise RuntimeError(f"harness run ended with {done.returncode}:\n{done.stderr}")
        return seconds, Counter(str(result.status) for result in RunFolder(out).read_results())
