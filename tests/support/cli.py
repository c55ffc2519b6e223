"""Runs the `harness` command as a user would, and reads what it leaves."""

import importlib
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from harness.cli import main
from tests.support.lab import run_in_lab

HARNESS = [sys.executable, "-m", "harness"]
ROOT = Path(__file__).resolve().parents[2]
_DEADLINE = 900  # only a guard against a hang
_SLOW_TO_IMPORT = ("harness.engine.execution", "harness.report.files", "harness.report.terminal")

# One case, `<file name>`: MAXIMUM of two uint8 pairs, whose right answer is [5, 20].
MAXIMUM_SPEC = """
a = Input("a", ("TENSOR_QUANT8_ASYMM", [2], 0.5, 0))
b = Input("b", ("TENSOR_QUANT8_ASYMM", [2], 0.5, 0))
out = Output("out", ("TENSOR_QUANT8_ASYMM", [2], 0.5, 0))
Model().Operation("MAXIMUM", a, b).To(out)
Example({{a: [1, 20], b: [5, 2], out: {expected}}}).DisableLifeTimeVariation()
"""


def write_spec(path, expected=(5, 20)):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(MAXIMUM_SPEC.format(expected=list(expected)))
    return path


def harness(*arguments, cwd=None, env=None):
    """The `CompletedProcess` of a command. Python starts afresh for `env`, and for a thread's sake."""
    words = [str(word) for word in arguments]
    if env or threading.current_thread() is not threading.main_thread():
        done = subprocess.run(
            [*HARNESS, *words],
            cwd=cwd,
            env={**os.environ, **(env or {})},
            capture_output=True,
            text=True,
            timeout=_DEADLINE,
        )
    else:
        done = _forked(words, cwd)
    assert "Traceback" not in done.stdout + done.stderr, done.stderr
    return done


def _forked(words, cwd):
    """A process of its own, but with the imports done: they take longer than most commands."""
    for module in _SLOW_TO_IMPORT:
        importlib.import_module(module)
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        process = multiprocessing.get_context("fork").Process(target=_command, args=(words, cwd, out, err))
        process.start()
        process.join(_DEADLINE)
        process.kill()
        process.join()
        out.seek(0)
        err.seek(0)
        return subprocess.CompletedProcess(words, process.exitcode, out.read(), err.read())


def _command(words, cwd, out, err):
    os.chdir(cwd or ".")
    os.dup2(out.fileno(), 1)
    os.dup2(err.fileno(), 2)
    sys.stdout, sys.stderr = out, err
    sys.exit(main(words))


@dataclass
class Finished:
    code: int
    stdout: str
    stderr: str
    folder: Path

    @property
    def results(self):
        return [json.loads(line) for line in (self.folder / "results.jsonl").read_text().splitlines()]

    @property
    def statuses(self):
        return Counter(result["status"] for result in self.results)

    @property
    def run(self):
        return json.loads((self.folder / "run.json").read_text())

    def with_status(self, status):
        return [result for result in self.results if result["status"] == status]

    def log(self, result):
        return (self.folder / result["artifacts"] / "log.txt").read_text()


def run(folder, *arguments, config=None, lab=None, env=None):
    """`harness run` in `folder`. `config` is the `devices:` mapping, and `lab` the lab's options."""
    out = folder / f"run{len(list(folder.glob('run*')))}"
    if config:
        (folder / "devices.yaml").write_text(f"devices:\n  {config}\n")
    words = ["run", *arguments, "--out", out]
    if lab is None:
        done = harness(*words, cwd=folder, env=env)
    else:
        done = run_in_lab([*HARNESS, *words], *lab, cwd=folder, env=env)
        assert "Traceback" not in done.stderr, done.stderr
    return Finished(done.returncode, done.stdout, done.stderr, out)


def call_in_lab(function, *options, arguments=()):
    """Calls a module-level function of a test file inside the lab, where its assertions run."""
    code = (
        "import runpy, sys; sys.path.insert(0, sys.argv[1]); "
        "runpy.run_path(sys.argv[2])[sys.argv[3]](*sys.argv[4:])"
    )
    command = [sys.executable, "-c", code, ROOT, function.__code__.co_filename, function.__name__, *arguments]
    done = run_in_lab(command, *options)
    assert done.returncode == 0, done.stdout + done.stderr
