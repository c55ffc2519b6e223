"""Libraries and cases for the tests of TFLite's delegates."""

import os
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from harness.formats.cases import write_cases
from harness.ir import Case, DataType, Graph, Lifetime, Operand, Operation
from harness.ir.signature import F32, I8, I32, U8
from harness.reference.answers import with_reference_outputs
from tests.support.cli import run
from tests.support.graphs import constant, expected, result, single, tensor, typed


@cache
def _folder():
    return tempfile.TemporaryDirectory(prefix="tflite-tests-")


def shared_library(name, source, *linking):
    library = Path(_folder().name, name)
    compiler = ["cc"] if shutil.which("cc") else [sys.executable, "-m", "ziglang", "cc"]
    flags = ["-shared", "-fPIC", "-O1", "-Wall", "-Wextra", "-Werror", "-fno-strict-aliasing", "-xc", "-"]
    subprocess.run(
        [*compiler, *flags, "-xnone", *linking, "-o", library], input=source, text=True, check=True
    )
    return library


def delegate_source():
    return Path(__file__).with_name("tflite_delegate.c").read_text()


def gpu_source():
    return delegate_source() + Path(__file__).with_name("gpu_delegate.c").read_text()


@cache
def gpu_delegate():
    return shared_library("libtensorflowlite_gpu_delegate.so", gpu_source())


@cache
def external_delegate():
    """Its source says what it does."""
    return shared_library("libtest_delegate.so", delegate_source())


@cache
def empty_library():
    return shared_library("libempty.so", "int nothing;")


def c_library():
    """The real TFLite C library that the lab's phones have."""
    if sys.platform != "linux":
        pytest.skip("the TFLite C library for tests needs Linux")
    from scripts.virtual_lab.tflite import library

    if not library() and os.environ.get("CI") != "true":
        pytest.skip("the TFLite C library for tests cannot be downloaded")
    assert library()
    return library()


def run_cases(folder, cases, keys, lab=None):
    """Runs them on a device with these keys, or on `pixel-tflite`. Also returns their results, in order."""
    (folder / "some.cases.json").unlink(missing_ok=True)
    write_cases(cases, folder / "some.cases.json")
    config = keys and f"pixel-tflite: {keys}"
    done = run(folder, "some.cases.json", "--device", "pixel-tflite", "-j", "1", config=config, lab=lab)
    names = [case.name for case in cases]
    return done, sorted(done.results, key=lambda result: names.index(result["case"]))


def statuses(results):
    return [result["status"] for result in results]


def add(name="add"):
    return single("ADD", [tensor(F32, [1, -4]), tensor(F32, [2, 2]), 0], expected(F32, [3, -2]), name)


def maximum(name="maximum", given=tensor):
    return single("MAXIMUM", [given(F32, [1, 5]), given(F32, [3, 3])], expected(F32, [3, 5]), name)


def maximum_twice():
    other = single("MAXIMUM", [tensor(F32, [7, 0]), tensor(F32, [3, 3])], expected(F32, [7, 3]))
    return maximum().followed_by([other])


def add_with_each_activation():
    """The activation is an input, which a model file holds as an option."""
    none, relu = (
        single("ADD", [tensor(F32, [-4]), tensor(F32, [2]), tensor(DataType.INT32, code)], expected(F32, [x]))
        for code, x in ((0, -2), (1, 0))
    )
    return none.followed_by([relu])


def max_pool(name="max_pool", channels_first=False):
    image = tensor(F32, np.arange(32).reshape(1, 2, 4, 4))
    return with_reference_outputs(
        single("MAX_POOL_2D", [image, 2, 2, 2, 2, 2, 0, channels_first], result(F32), name)
    )


def aborting(name="aborting"):
    """TFLite's kernel asserts that an int8 ADD's multiplier is below one."""
    x = tensor(I8, [0, 0], 1.0)
    return single("ADD", [x, x, 0], expected(I8, [0, 0], 1e-8), name)


def refused_by_the_cpu(name="refused", **flags):
    """NNAPI holds a bias scale to a millionth of itself, and TFLite to a fiftieth of the output's."""
    one = tensor(U8, np.ones((1, 1, 1, 1)), 1.0)
    inputs = [one, one, constant(I32, [0], 1.0000005), 2, 1, 1, 0]
    return single("CONV_2D", inputs, result(U8, (1, 1, 1, 1), 1e-6), name, **flags)


def gather_out_of_range(name="gather"):
    """The index is computed, so only the kernel can find it wrong."""
    operands = (
        *(tensor(I32, [3]), constant(I32, [4]), constant(DataType.INT32, 0)),
        *(Operand("index", typed(I32, [1]), Lifetime.TEMPORARY), tensor(F32, [1, 2]), result(F32, [1])),
    )
    operations = (Operation("ADD", (0, 1, 2), (3,)), Operation("GATHER", (4, 2, 3), (5,)))
    return Case(name, (Graph(operands, operations, (0, 4), (5,)),), expect_failure=True)


def add_then(operation, name="chain"):
    """ADD, and then an operation with one input."""
    operands = (
        *(tensor(F32, [1.5, -4]), tensor(F32, [2, 2]), constant(DataType.INT32, 0)),
        *(Operand("sum", typed(F32, [2]), Lifetime.TEMPORARY), result(F32, [2])),
    )
    operations = (Operation("ADD", (0, 1, 2), (3,)), Operation(operation, (3,), (4,)))
    return with_reference_outputs(Case(name, (Graph(operands, operations, (0, 1), (4,)),)))


def add_inside_if(name="branch"):
    body = add().graphs[0]
    branch = Operand("branch", typed(DataType.SUBGRAPH), Lifetime.SUBGRAPH, graph=1)
    operands = (tensor(DataType.TENSOR_BOOL8, [True]), branch, *body.operands[:2], body.operands[3])
    return Case(name, (Graph(operands, (Operation("IF", (0, 1, 1, 2, 3), (4,)),), (0, 2, 3), (4,)), body))
