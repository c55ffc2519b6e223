"""The folder, outside the project, that keeps what the lab downloads and builds."""

import ctypes
import hashlib
import os
import platform
import shutil
import signal
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path

from .common import LabError, locked

_PR_SET_PDEATHSIG = 1


def cache_root() -> Path:
    configured = Path(os.environ.get("XDG_CACHE_HOME", ""))
    return (
        (configured if configured.is_absolute() else Path.home() / ".cache") / "npu-harness/lab"
    ).resolve()


def cached(name: str, inputs: Sequence[Path | str], make: Callable[[Path], None]) -> Path:
    """The folder that `make` fills from these files and texts. It appears whole or not at all."""
    system = (platform.machine(), os.confstr("CS_GNU_LIBC_VERSION") or "")
    contents = [item.read_bytes() if isinstance(item, Path) else item for item in (*system, *inputs)]
    folder = cache_root() / f"{name}-{hashlib.sha256(repr(contents).encode()).hexdigest()[:16]}"
    if folder.is_dir():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with locked(folder.with_suffix(".lock")):
        if not folder.is_dir():
            draft = folder.with_suffix(".draft")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            make(draft)
            draft.rename(folder)
    return folder


def attempt(*command: str | Path, cwd: Path | None = None) -> subprocess.CompletedProcess[str]:
    """Runs a tool that must not outlive the lab."""
    prctl = ctypes.CDLL(None).prctl
    return subprocess.run(
        command,
        cwd=cwd,
        env={**os.environ, "LC_ALL": "C"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGKILL),
    )


def run(purpose: str, *command: str | Path, cwd: Path | None = None) -> str:
    """A tool's output. `purpose` completes "cannot ..." if it fails."""
    done = attempt(*command, cwd=cwd)
    if done.returncode:
        raise LabError(f"cannot {purpose}:\n{(done.stderr or done.stdout).strip()}")
    return done.stdout
