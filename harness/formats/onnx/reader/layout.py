"""ONNX's test layout: a folder with `model.onnx` and `test_data_set_N/`."""

import os
import re
from pathlib import Path

MODEL = "model.onnx"
FOLDER_ORACLE = "the test's own expected outputs"


def data_sets(folder: Path) -> list[Path]:
    """Its `test_data_set_N` folders in their order, if it has ONNX's test layout."""
    try:
        names = os.listdir(folder)  # noqa: PTH208
    except OSError:
        return []
    numbered = (name for name in names if re.fullmatch(r"test_data_set_[0-9]+", name))
    return [folder / name for name in sorted(numbered, key=lambda x: (len(x), x))] if MODEL in names else []
