"""Qualcomm's provider in the runner, on the lab's phone and on its board."""

import pytest

from tests.backends.onnxruntime.test_qnn import SPECS, STATUSES, statuses
from tests.support.cli import ROOT, run
from tests.support.lab import needs_lab
from tests.support.onnxruntime import needs_qnn

pytestmark = [needs_lab, needs_qnn]

FAULTS = ("int8-pad", "max-pool-crash", "roi-pool")
FILES = ("control_flow.mod.py", "conv_2d.mod.py")
OTHERS = {"control_flow_while_five_times_float32": "fallback", "conv_2d_valid_quant8": "pass"}


@pytest.mark.parametrize(
    ("way", "lab"),
    [("adb: {}", ["--devices", "none"]), ("ssh: {host: board1}", ["--phones", 0, "--boards", 1])],
)
def test_it_gives_the_statuses_that_it_does_on_this_host(tmp_path, way, lab):
    wanted = {name: STATUSES[name] for name in FAULTS} | OTHERS
    paths = [*(SPECS / f"{name}.mod.py" for name in FAULTS), *(ROOT / "specs" / name for name in FILES)]
    chosen = [word for name in wanted for word in ("--case", name)]
    config = f"it: {{backend: onnxruntime, provider: qnn, {way}, relaxed: true}}"
    done = run(tmp_path, *paths, *chosen, "--device", "it", config=config, lab=lab)
    assert statuses(done, "it") == wanted
    assert "QNN (Hexagon, soc_model 57) (accelerator, simulated, vendor's emulator)" in done.stdout
