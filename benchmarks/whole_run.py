"""Times `harness run` from its start to its exit, and checks that it did all the work."""

import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.commands import HARNESS, cost_of
from harness.results.folder import RunFolder


def timed_run(scratch: Path, *arguments: str | Path) -> tuple[float, Counter[str]]:
    """Seconds, and how many results have each status. Raises `CommandFailed` if any is a failure."""
    with tempfile.TemporaryDirectory(dir=scratch) as parent:
        out = Path(parent, "run")
        seconds = cost_of([*HARNESS, "run", *arguments, "--out", out], scratch).seconds
        return seconds, Counter(str(result.status) for result in RunFolder(out).read_results())
