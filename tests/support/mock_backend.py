"""A backend of another package, which does as its job's first input value says."""

import os
import time
from pathlib import Path

import numpy as np

from harness.backends import Backend, Ending, Identity, Outcome
from harness.errors import DeviceError
from harness.ir.signature import I32
from tests.support.graphs import expected, single, tensor

ECHO, ABORT, HANG, RAISE, EXIT, PRINT, SLOW, WRONG_AT_FIRST, HANG_EXECUTING, WAIT_AT_MARK = range(10)


def order(action, name="case"):
    return single("ABS", [tensor(I32, [action])], expected(I32, [action]), name)


def wait_at_mark():
    """Makes the file `mark`, and returns once it is gone."""
    (mark := Path("mark")).touch()
    while mark.exists():
        time.sleep(0.01)


def installed(folder):
    """An environment in which this backend is registered as `mock`."""
    info = folder / "site" / "mock_backend-1.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: mock-backend\nVersion: 1\n")
    (info / "entry_points.txt").write_text(f"[harness.backends]\nmock = {__name__}:MockBackend\n")
    return {"PYTHONPATH": f"{info.parent}{os.pathsep}{Path(__file__).parents[2]}"}


class MockBackend(Backend):
    def __init__(self, entry):
        entry.allow("opening")
        super().__init__(entry)
        self._runs = 0
        self._opening = entry.options.text("opening")

    def open(self):
        if self._opening == "refuse":
            raise DeviceError("the board is switched off")
        if self._opening == "abort":
            os.abort()
        return Identity("mock", "mock driver", "accelerator", simulated=True)

    def run(self, job):
        value = job.graphs[0].operands[0].array()
        action = int(value[0])
        if action in (ABORT, PRINT):
            os.write(2, b"last words\n")
        if action == ABORT:
            os.abort()
        if action == RAISE:
            raise KeyError("a bug")
        if action == EXIT:
            os._exit(0)
        if action in (HANG_EXECUTING, WAIT_AT_MARK):
            self.start_executing()
        if action == WAIT_AT_MARK:
            wait_at_mark()
        time.sleep({HANG: 3600, HANG_EXECUTING: 3600, SLOW: 0.05}.get(action, 0))
        self._runs += 1
        error = 9 * (action == WRONG_AT_FIRST and self._runs == 1)
        return Outcome(Ending.COMPUTED, outputs=(value + np.int32(error),))
