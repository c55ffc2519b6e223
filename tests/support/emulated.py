"""AOSP's real runtime under qemu. docs/contributing.md says how to set it up."""

import os
from pathlib import Path

import pytest

VARIABLE = "NPU_HARNESS_EMULATED"
LIBRARY = "neuralnetworks_sample_sl_driver_prebuilt.so"
FOLDER = Path(os.environ.get(VARIABLE, "")).absolute()

ENTRY = (
    f"{{backend: nnapi, abi: arm64-v8a, launcher: [qemu-aarch64, -L, '{FOLDER / 'sysroot'}'], "
    f"library: '{FOLDER / LIBRARY}', accelerator: nnapi-sample_sl}}"
)

needs_emulated = pytest.mark.skipif(
    not os.environ.get(VARIABLE),
    reason=f"set {VARIABLE} to a folder with AOSP's sample runtime and a sysroot (docs/contributing.md)",
)
