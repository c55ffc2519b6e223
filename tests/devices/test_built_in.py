import os
import subprocess
import sys

from harness import bundled
from harness.devices.config import DEFAULT_DEVICES, load_config


def test_the_bundled_file_leaves_the_built_in_devices_alone():
    entries = load_config(bundled.DEVICES).select(DEFAULT_DEVICES)
    assert {entry.options.file.name for entry in entries} == {"built-in"}


def test_the_reference_needs_neither_yaml_nor_adb(tmp_path):
    program = """
import sys
from harness.backends.registry import create_backend
from harness.devices.config import load_config
create_backend(*load_config().select(["reference"]))
print(*{"yaml", "adbutils"} & sys.modules.keys(), load_config().select(["pixel"])[0].backend)
"""
    environment = {**os.environ, "PYTHONPATH": str(bundled.DEVICES.parent)}
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=environment, capture_output=True)
    assert done.stdout == b"nnapi\n", done.stderr
