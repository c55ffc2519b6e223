"""Test data from outside the project. docs/contributing.md says what each variable names."""

import os
from pathlib import Path

import pytest

AOSP_SPECS = Path(os.environ.get("NPU_HARNESS_AOSP", "")).absolute() / "runtime/test/specs"
CORPUS = Path(
    os.environ.get("NPU_HARNESS_CORPUS") or Path(__file__).resolve().parents[3] / "shared"
).absolute()
VECTORS = CORPUS / "cts-vectors"

needs_aosp = pytest.mark.skipif(
    not os.environ.get("NPU_HARNESS_AOSP"), reason="set NPU_HARNESS_AOSP to AOSP's NeuralNetworks tree"
)
needs_vectors = pytest.mark.skipif(
    not VECTORS.is_dir(), reason="set NPU_HARNESS_CORPUS to a folder with cts-vectors/ and tools/"
)
