"""What an entry may say, and what is read from LiteRT's log."""

import tomllib

import pytest

from harness.backends.litert.log import Adapter, complaints, find_adapter
from harness.backends.registry import create_backend
from harness.devices.config import load_config
from harness.errors import ConfigError


def backend_of(folder, keys):
    (folder / "devices.yaml").write_text(f"devices:\n  it: {{backend: litert, {keys}}}\n")
    return create_backend(load_config(folder / "devices.yaml").entries["it"])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("", 'needs an "accelerator": cpu, gpu or npu'),
        ("accelerator: tpu", "must be one of cpu, gpu, npu"),
        ("accelerator: gpu, precison: fp16", 'did you mean "precision"'),
        ("accelerator: gpu, precision: int8", "must be one of default, fp16, fp32"),
        ("accelerator: npu, precision: fp16", "is for cpu and gpu"),
        ("accelerator: gpu, dispatch: vendor", "is for an NPU"),
        ("accelerator: gpu, accelerator_options: {precision: 1}", "must be a mapping"),
        ("accelerator: gpu, accelerator_options: {gpu_options: {a b: 1}}", "cannot name an option"),
        ("accelerator: cpu, precision: fp16, accelerator_options: {cpu_options: {flags: 3}}", "keep one"),
    ],
)
def test_a_wrong_entry_names_its_line(tmp_path, keys, message):
    with pytest.raises(ConfigError, match=rf"devices.yaml:2: .*{message}"):
        backend_of(tmp_path, keys)


def test_options_become_toml(tmp_path):
    given = """{gpu_options: {n: -1, on: true, dir: 'a "b"', text: '"7"', list: '["x"]'}, empty: {}}"""
    backend = backend_of(tmp_path, f"accelerator: gpu, precision: fp32, accelerator_options: {given}")
    assert {name: tomllib.loads(text) for name, text in backend.engine.accelerator.as_toml.items()} == {
        "gpu_options": {"n": -1, "on": True, "dir": 'a "b"', "text": "7", "list": ["x"], "precision": 2}
    }


@pytest.mark.parametrize(("kind", "is_software"), [("CPU / Software", True), ("Discrete GPU", False)])
def test_the_adapter_is_read(kind, is_software):
    log = f"I0000 1 e.cc:5] Selected adapter: x (1, 2), arch=y, vendor=z, adapterType={kind}\nINFO: CPU\n"
    assert find_adapter(log) == Adapter("x (1, 2)", is_software)


def test_complaints_have_no_progress_and_nothing_that_varies():
    log = """--- logcat ---
        01-02 03:04:05.678  11  11 I litert  : [a.cc:1] Loading
        01-02 03:04:05.678  11  11 E litert  : [a.cc:2] No DSP.
        INFO: [b.cc:1] Created
        E0000 00:00:1798202197.399079    2260 c.cc:740] No adapters.
        ERROR: [b.cc:2] No adapters.
        ERROR: Node number 1 (X) failed to prepare.
    """
    assert complaints(log) == "No DSP. No adapters. Node number 1 (X) failed to prepare."
