"""Writes ONNX's node tests, which the package `onnx` holds as code, into the user's cache."""

import json
import shutil
import warnings
from collections import Counter
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from harness.errors import DeviceError
from harness.imports import require_extra
from harness.loading.cache import Say, cache_of, staging
from harness.loading.sources import find_sources

_LEFT_OUT = "left_out.json"


@dataclass(frozen=True)
class NodeTests:
    folder: Path
    version: str  # of `onnx`
    is_new: bool

    @property
    def count(self) -> int:
        return len(find_sources([self.folder])[0])

    @property
    def left_out(self) -> dict[str, int]:
        """How many tests were not written, by a clause that says why."""
        return dict(json.loads((self.folder / _LEFT_OUT).read_bytes()))


def download(say: Say) -> NodeTests:
    """It needs no network. Raises `HarnessError`."""
    try:
        require_extra("onnx", "onnx")
    except DeviceError as error:
        raise DeviceError(f"cannot write ONNX's node tests: {error}") from None
    version = metadata.version("onnx")
    with cache_of("onnx") as home:
        held = NodeTests(home / version, version, is_new=False)
        if _is_whole(held):
            return held
        with staging(home, say) as partial:
            if _is_whole(held):  # another run wrote them while this one waited
                return held
            say(f"Building the node tests of onnx {version}")
            write_tests(_collected(), tests := partial / "tests")
            shutil.rmtree(held.folder, ignore_errors=True)
            return NodeTests(tests.rename(held.folder), version, is_new=True)


def write_tests(tests: list[Any], folder: Path) -> None:
    """Each of ONNX's `TestCase`s in a folder of its name."""
    from harness.formats.onnx.reader.folder import beyond_cases
    from harness.formats.onnx.reader.graph import OnnxGraph

    left_out: Counter[str] = Counter()
    folder.mkdir()
    for test in tests:
        if "_expanded" in test.name:
            left_out["repeat another with the operator's function in its place"] += 1
        elif beyond_cases(OnnxGraph(test.model)):
            left_out["have types that no case holds, such as sequences, strings and float8"] += 1
        else:
            _write(test, folder / test.name)
    (folder / _LEFT_OUT).write_text(json.dumps(left_out, indent=2) + "\n")


def _is_whole(tests: NodeTests) -> bool:
    return (tests.folder / _LEFT_OUT).is_file() and tests.count > 0


def _collected() -> list[Any]:
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        return list(collect_testcases(None))


def _write(test: Any, folder: Path) -> None:
    from onnx import TensorProto

    from harness.formats.onnx.protos import tensor_bytes

    graph = test.model.graph
    files = {"model.onnx": test.model.SerializeToString()}
    files["data.json"] = json.dumps({"atol": test.atol, "rtol": test.rtol}).encode() + b"\n"
    for number, sides in enumerate(test.data_sets):
        for side, ends, arrays in zip(("input", "output"), (graph.input, graph.output), sides, strict=True):
            for position, (end, x) in enumerate(zip(ends, arrays, strict=False)):
                content = (
                    x.SerializeToString()
                    if isinstance(x, TensorProto)
                    else tensor_bytes(np.asarray(x), end.name)
                )
                files[f"test_data_set_{number}/{side}_{position}.pb"] = content
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
