"""The faults of runtimes on the CPU that docs/known-faults.md lists."""

import re
from importlib.util import find_spec

import pytest

from tests.support import emulated
from tests.support.cli import ROOT, run

SPECS = ROOT / "tests/data/known_faults"
DEVICES = [
    "tflite",
    "xnnpack",
    pytest.param(
        "onnxruntime", marks=pytest.mark.skipif(not find_spec("onnxruntime"), reason="it needs `onnx`")
    ),
    pytest.param("emulated", marks=emulated.needs_emulated),
]


@pytest.mark.parametrize("device", DEVICES)
def test_each_fault_on_the_page_is_still_there_and_the_reference_is_right(tmp_path, device):
    listed = re.findall(
        rf"^\| `{device}` \| `(\S+)` \|", (ROOT / "docs/known-faults.md").read_text(), re.MULTILINE
    )
    flags = "--device", f"reference,{device}", "--tolerance", "strict", "--retries", 0
    done = run(tmp_path, SPECS / device, *flags, config=f"emulated: {emulated.ENTRY}")
    failed = [(each["device"], each["spec"]) for each in done.results if each["status"] in ("fail", "error")]
    assert sorted(failed) == sorted((device, f"{name}.mod.py") for name in listed), "Is it fixed?"
    assert done.statuses["pass"] == len(listed) == len(list((SPECS / device).iterdir()))
