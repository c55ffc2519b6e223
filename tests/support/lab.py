"""Runs commands against the virtual phones of `scripts/lab`."""

import functools
import os
import subprocess
import sys
from pathlib import Path

import pytest

LAB = Path(__file__).resolve().parents[2] / "scripts" / "lab"
# Only a guard against a hang; a first run also downloads and builds.
_DEADLINE = 600


def lab_command(command, *options):
    """The arguments that run a command in the lab. A string is a script for `sh`."""
    words = ["sh", "-c", command] if isinstance(command, str) else command
    return [str(word) for word in (LAB, *options, "--", *words)]


def lab_environment(**extra):
    """The environment in which the lab and `harness` use the Python that runs the tests."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', os.defpath)}"
    return {**os.environ, "PATH": path, **{name: str(value) for name, value in extra.items()}}


def run_in_lab(command, *options, env=None, **arguments):
    """Returns the `CompletedProcess`, with its output as text. `env` adds to the environment."""
    arguments = {"input": "", "timeout": _DEADLINE, **arguments}
    environment = lab_environment(**env or {})
    return subprocess.run(
        lab_command(command, *options), env=environment, capture_output=True, text=True, **arguments
    )


@functools.cache
def obstacle():
    """Why the lab cannot run here, or nothing. `conftest.py` asks when the first test needs it."""
    if os.environ.get("CI") == "true":
        return ""  # nothing is skipped, so each test fails with the lab's own message
    if sys.platform != "linux":
        return "it needs Linux"
    trial = run_in_lab(["true"])
    return (trial.stderr.strip() or f"exit code {trial.returncode}") if trial.returncode else ""


needs_lab = pytest.mark.lab
