"""`locate` and `reduce` on faults that only a file's own operators show, and on those that come and go."""

import json
import sys
from importlib.util import find_spec

import numpy as np
import pytest

from harness.formats.tflite.parser import parse
from harness.ir.signature import F32, I32
from harness.judge.comparison import brief_name
from tests.support import manual, onnx_files
from tests.support.cli import ROOT, harness, run
from tests.support.tflite_files import File

PRELUDE = """
import os, pathlib, sys, numpy as np, sim
from ai_edge_litert.interpreter import Interpreter
net = Interpreter(sys.argv[1])
shapes = {each["index"]: list(each["shape"]) for each in net.get_tensor_details()}
ops = {each["op_name"]: [shapes.get(i) for i in each["inputs"]] for each in net._get_ops_details()}
sim.simulate(*sys.argv[1:])
def spoil():
    np.save(path := sys.argv[3] + "/0.npy", np.load(path) + 1)
def every(count):
    with open("calls", "a") as calls:
        calls.write(".")
        return calls.tell() % count == 0
"""


def simulator(folder, fault):
    manual.write_files(ROOT / "docs" / "backends.md", folder)
    (folder / "faulty.py").write_text(PRELUDE + fault)
    words = [sys.executable, "faulty.py", "{model}", "{inputs}", "{outputs}"]
    device = {"backend": "command", "format": "tflite", "run": words}
    (folder / "devices.yaml").write_text(json.dumps({"devices": {"sim": device}}))


def write(folder, operator, shape=(2, 6), exponent=False):
    f = File()
    x = f.op("ABS", [f.input(F32, shape)], f.tensor(F32, shape))
    x = f.op(operator, [x, *[f.constant(F32, np.float32(2))] * exponent], f.tensor(F32, shape))
    f.op("NEG", [x], f.tensor(F32, shape))
    (folder / "net.tflite").write_bytes(f.content)


def one_sample(folder, shape=(2, 6)):
    np.save(folder / "x.npy", np.linspace(0.1, 0.9, np.prod(shape)).reshape(shape))
    return "--input", "x.npy"


def locate(folder, *flags, device="sim"):
    done = harness("locate", "net.tflite", "--device", device, "--out", "out", *flags, cwd=folder)
    return done, json.loads((folder / "out/locate.json").read_text())


@pytest.mark.parametrize(
    ("operator", "fault", "status"),
    [
        ("COS", 'if "COS" in ops: os.abort()', "crash"),
        ("POW", 'if ops.get("POW", [0, 0])[1] == []: sys.exit("rank 0")', "error"),
    ],
)
def test_a_crash_or_an_error_is_located_on_the_files_own_operator(tmp_path, operator, fault, status):
    write(tmp_path, operator, exponent=operator == "POW")
    simulator(tmp_path, fault)
    done, found = locate(tmp_path, *one_sample(tmp_path))
    assert (done.returncode, found["fell_back"], found["intermittent"]) == (1, [], False)
    assert [found["first_wrong"][key] for key in ("index", "operator", "status")] == [1, operator, status]


def test_an_error_that_needs_two_operators_is_located(tmp_path):
    write(tmp_path, "COS")
    simulator(tmp_path, 'if {"COS", "NEG"} <= set(ops): sys.exit("cannot fuse")')
    first = locate(tmp_path, *one_sample(tmp_path))[1]["first_wrong"]
    assert (first["status"], first["index"], [each["index"] for each in first["only_with"]]) == (
        "error",
        2,
        [1],
    )


def test_xnnpacks_fault_at_rank_7_is_located_and_reduced(tmp_path):
    f, shape = File(), (1, 1, 1, 1, 1, 2, 6)
    x = f.op("RESHAPE", [f.input(F32, (2, 6)), f.constant(I32, shape)], f.tensor(F32, shape))
    out = f.tensor(F32, (*shape[:-1], 5))
    f.op("FULLY_CONNECTED", [x, f.weights(F32, (5, 6)), None], out, "FullyConnectedOptions", KeepNumDims=True)
    (tmp_path / "net.tflite").write_bytes(f.content)
    done, found = locate(tmp_path, device="xnnpack")
    assert (done.returncode, found["first_wrong"]["index"], found["first_wrong"]["status"]) == (1, 1, "error")
    done = harness(
        "reduce", "net.tflite", "--case", "net_whole", "--device", "xnnpack", "--out", "small", cwd=tmp_path
    )
    assert "model.tflite reproduces it" in done.stdout
    small = parse((tmp_path / "small/tflite/model.tflite").read_bytes())
    assert [node.operator for node in small.nodes] == ["FULLY_CONNECTED"]
    assert small.slots[small.inputs[0]].type.shape == (1,) * 7


def test_a_fault_that_comes_and_goes_is_located_with_its_rate(tmp_path):
    write(tmp_path, "COS")
    simulator(tmp_path, 'if "COS" in ops and every(3): spoil()')
    done, found = locate(tmp_path, *one_sample(tmp_path), "--repeat", 3)
    assert (done.returncode, found["first_wrong"]["index"]) == (1, 1)
    assert (found["intermittent"], found["runs"], found["failed_runs"]) == (True, 3, 1)
    assert "it failed in 1 of 3 runs (33%)" in done.stdout
    done = run(tmp_path, "net.tflite", "--input", "x.npy", "-k", "_001_", "--repeat", 6, "--device", "sim")
    (result,) = done.results
    assert (done.code, result["status"], result["runs"], result["failed_runs"]) == (1, "fail", 6, 2)
    assert (
        result["message"].startswith("intermittent, in 2 of 6 runs (33%): ")
        and "--repeat 6" in result["repeat"]
    )


def test_a_whole_that_fails_only_once_is_called_intermittent_without_repeat(tmp_path):
    write(tmp_path, "COS")
    simulator(tmp_path, 'if not os.path.exists("calls") and every(1): spoil()')
    done, found = locate(tmp_path, *one_sample(tmp_path))
    assert (done.returncode, found["first_wrong"], found["intermittent"]) == (1, None, True)
    assert "--repeat" in done.stdout


def test_an_overflow_is_named_and_only_real_inputs_show_it(tmp_path):
    f = File()
    x = f.input(F32, (1, 4))
    f.op("SQRT", [f.op("MUL", [x, x], f.tensor(F32, (1, 4)), "MulOptions")], f.tensor(F32, (1, 4)))
    (tmp_path / "net.tflite").write_bytes(f.content)
    seeded = harness("locate", "net.tflite", "--device", "litert-fp16", "--relaxed", cwd=tmp_path)
    assert seeded.returncode == 0 and "only on your real inputs" in seeded.stdout
    np.save(tmp_path / "x.npy", [[1, 2, 300, 4]])
    done, found = locate(tmp_path, "--relaxed", "--input", "x.npy", device="litert-fp16")
    assert (done.returncode, found["first_wrong"]["operator"]) == (1, "MUL")
    assert "reaches 90,000, which exceeds 65,504" in done.stdout and "real inputs;" not in done.stdout
    assert "hidden-fp16" not in (tmp_path / "out/results.jsonl").read_text()


def test_a_long_name_keeps_its_end():
    path = "/".join(["transformers.models.bert.modeling_bert.BertLayer_3"] * 4)
    assert brief_name(f"{path}/LayerNorm;4", 30) == "...ert.BertLayer_3/LayerNorm;4"
    assert brief_name(f"model/conv;{path}", 30) == "model/conv;..."


def test_reduce_shrinks_an_operator_that_the_reference_lacks_and_says_which_files_reproduce(tmp_path):
    f, shape = File(), (3, 8)
    x = f.op("ATAN2", [f.input(F32, shape), f.weights(F32, shape)], f.tensor(F32, shape))
    f.op("NEG", [x], f.tensor(F32, shape))
    (tmp_path / "net.tflite").write_bytes(f.content)
    simulator(tmp_path, 'if "ATAN2" in ops: spoil()')
    flags = "--case", "net_whole", *one_sample(tmp_path, shape), "--device", "sim", "--out", "small"
    done = harness("reduce", "net.tflite", *flags, cwd=tmp_path)
    small = parse((tmp_path / "small/tflite/model.tflite").read_bytes())
    assert [node.operator for node in small.nodes] == ["ATAN2"]
    assert small.slots[small.inputs[0]].type.shape == (1, 1)
    assert "reduced.mod.py does NOT reproduce it" in done.stdout
    assert "reduced.cases.json reproduces it" in done.stdout and "model.tflite reproduces it" in done.stdout


@pytest.mark.skipif(not find_spec("onnxruntime"), reason="it needs the extra `onnx`")
def test_reduce_shrinks_an_onnx_node(tmp_path):
    import onnx

    text = "net (float[4, 6] x) => (float[4, 6] y) { a = Mul(x, w)  y = Atan(a) }"
    model = onnx_files.write(tmp_path, onnx_files.model(text, w=onnx_files.weights(4, 6)))
    words = '[sh, -c, "grep -q Atan $1 && kill -ABRT $$; exit 77", sim, "{model}"]'
    (tmp_path / "devices.yaml").write_text(
        f"devices: {{d: {{backend: command, format: onnx, run: {words}}}}}"
    )
    done = harness("reduce", model, "--case", "net_whole", "--device", "d", "--out", "small", cwd=tmp_path)
    assert "model.onnx reproduces it" in done.stdout
    graph = onnx.load(tmp_path / "small/onnx/model.onnx").graph
    assert [node.op_type for node in graph.node] == ["Atan"]
    assert [extent.dim_value for extent in graph.input[0].type.tensor_type.shape.dim] == [1, 1]


def test_a_pair_that_fails_now_and_then_keeps_its_rate(tmp_path):
    write(tmp_path, "COS")
    simulator(tmp_path, 'if {"COS", "NEG"} <= set(ops) and every(2): spoil()')
    _, found = locate(tmp_path, *one_sample(tmp_path), "--repeat", 2)
    assert (found["first_wrong"]["index"], len(found["first_wrong"]["only_with"])) == (2, 1)
    assert (found["intermittent"], found["runs"], found["failed_runs"]) == (True, 2, 1)
