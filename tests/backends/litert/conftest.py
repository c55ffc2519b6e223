"""The installed LiteRT, libraries that make it misbehave, and specs with a known fate on XNNPACK."""

import importlib.util
import shutil
import subprocess
from pathlib import Path

import pytest

# 1 + 2⁻¹² is exact in float32, and 1 in fp16.
ADD = """
a = Input("a", ("TENSOR_FLOAT32", [1, 1, 1, 2]))
b = Input("b", ("TENSOR_FLOAT32", [1, 1, 1, 2]))
out = Output("out", ("TENSOR_FLOAT32", [1, 1, 1, 2]))
Model().Operation("ADD", a, b, 0).To(out)
Example({a: [1.000244140625, 2], b: [0, 3], out: [1.000244140625, 5]}).DisableLifeTimeVariation()
"""
# No accelerator takes LSH_PROJECTION, which is one of TFLite's built-in kernels.
ADD_THEN_LSH = """
a = Input("a", ("TENSOR_FLOAT32", [1]))
weight = Internal("weight", ("TENSOR_FLOAT32", [1]))
seeds = Parameter("seeds", ("TENSOR_FLOAT32", [1, 1]), [0.5])
keys = Input("keys", ("TENSOR_INT32", [1, 1]))
out = Output("out", ("TENSOR_INT32", [1]))
model = Model().Operation("ADD", a, a, 0).To(weight)
model.Operation("LSH_PROJECTION", seeds, keys, weight, 2).To(out)
Example({a: [0], keys: [7], out: [0]}).DisableLifeTimeVariation()
"""


@pytest.fixture(scope="session")
def real_library():
    package = importlib.util.find_spec("ai_edge_litert")
    if not package:
        pytest.skip("it needs the package ai-edge-litert")
    return Path(package.origin).with_name("libLiteRt.so")


@pytest.fixture
def specs(tmp_path, real_library):
    """`specs/add.mod.py` and `specs/lsh.mod.py`, in the test's folder."""
    folder = tmp_path / "specs"
    folder.mkdir()
    (folder / "add.mod.py").write_text(ADD)
    (folder / "lsh.mod.py").write_text(ADD_THEN_LSH)
    return folder


@pytest.fixture
def build_library():
    if not shutil.which("cc"):
        pytest.skip("it needs a C compiler")

    def build(path, source, *needed):
        path.parent.mkdir(exist_ok=True)
        command = ["cc", "-shared", "-fPIC", f"-Wl,-soname,{path.name}", "-o", path, "-xc", "-", "-xnone"]
        subprocess.run([*command, "-Wl,--no-as-needed", *needed], input=source, text=True, check=True)
        return path

    return build


@pytest.fixture
def altered_library(tmp_path, build_library, real_library):
    """Builds a library that is the real one, but for the functions that `source` defines."""
    prelude = "#define _GNU_SOURCE\n#include <dlfcn.h>\n#include <stdio.h>\n#include <stdlib.h>\n"
    linking = real_library, f"-Wl,-rpath,{real_library.parent}"
    return lambda source: build_library(tmp_path / "libaltered.so", prelude + source, *linking)
