"""ONNX models as PATHs. NPU_HARNESS_SEEDS sets how many damaged files each model gives."""

import contextlib
import os
import random

import numpy as np
import pytest

from harness import api
from harness.errors import InputError
from harness.models.cases import model_cases
from harness.models.options import ModelOptions
from tests.support.cli import harness, run
from tests.support.corpus import CORPUS, needs_vectors
from tests.support.onnx_files import attention, dynamically_quantized, model, quantized, weights, write

onnx = pytest.importorskip("onnx")
pytest.importorskip("onnxruntime")

SEEDS = range(int(os.environ.get("NPU_HARNESS_SEEDS", "40")))


def load(path, **options):
    return list(model_cases(path, ModelOptions(**options), lambda: None))


def operators(case):
    return [node.op_type for node in onnx.load_from_string(case.file.content).graph.node]


def statuses(cases, name):
    with api.open_device(name) as device:
        return {str(device.check(case).status) for case in cases}


@pytest.mark.parametrize(
    "proto",
    [attention, dynamically_quantized, *(lambda t=t: quantized(t) for t in (np.int8, np.uint8, np.uint16))],
)
def test_every_layer_passes_on_the_runtime_and_on_the_reference(tmp_path, proto):
    cases = load(write(tmp_path, proto()))
    assert statuses(cases, "onnxruntime") == statuses(cases, "reference") == {"pass"}
    assert "fail" not in statuses(cases, "tflite")


def test_only_what_computes_shapes_is_folded(tmp_path):
    names = [case.name.removeprefix("net_") for case in load(write(tmp_path, attention()))]
    layers = "000_MatMul 004_Reshape 005_Softmax 006_Reshape 007_LayerNormalization 008_Gelu whole"
    assert names == layers.split()


def test_a_layer_is_its_node_with_its_q_and_dq(tmp_path):
    (conv,) = (case for case in load(write(tmp_path, quantized())) if case.name == "net_003_Conv")
    assert operators(conv) == ["DequantizeLinear", "DequantizeLinear", "Conv", "QuantizeLinear"]
    assert conv.outputs[0].type.kind.dtype == np.int8


def test_open_extents_come_from_the_flags(tmp_path):
    path = write(tmp_path, attention())
    np.save(tmp_path / "x.npy", weights(2, 5, 8))

    def shape(**options):
        return load(path, **options)[-1].outputs[0].type.shape

    assert shape() == (1, 1, 8)
    assert shape(shapes=(("x", (3, 7, 8)),)) == (3, 7, 8)
    assert shape(inputs=(str(tmp_path / "x.npy"),)) == (2, 5, 8)
    with pytest.raises(InputError, match=r'input "x" has the shape \[batch, length, 8\]'):
        shape(shapes=(("x", (3, 7, 9)),))


def test_onnx_answers_for_an_operator_that_the_reference_lacks(tmp_path):
    cases = load(write(tmp_path, model("net (float[2, 3, 3] x) => (float[2] y) { d = Det(x) y = Neg(d) }")))
    assert [case.oracle for case in cases] == ["onnx.reference", "", "onnx.reference"]
    assert statuses(cases, "onnxruntime") == {"pass"}


def test_an_operator_that_nothing_runs_is_not_tested(tmp_path):
    proto = model("net (float[2] x) => (float[2] y) { n = Neg(x) y = vendor.Magic(n) }")
    results = run(tmp_path, write(tmp_path, proto), "--device", "onnxruntime").results
    found = {each["case"]: each.get("message", each["status"])[:10] for each in results}
    assert found == {"net_000_Neg": "pass", "net_001_Magic": "not tested", "net_whole": "not tested"}


def test_a_q_to_a_type_that_no_case_holds_goes_with_its_dq(tmp_path):
    proto = model(
        """net (float[4] x) => (float[4] y) <float s = {0.1}> {
            n = Neg(x)
            q = QuantizeLinear<output_dtype = 17>(n, s)
            y = DequantizeLinear(q, s)
        }"""
    )
    cases = load(write(tmp_path, proto))
    assert [operators(case) for case in cases[:2]] == [["Neg"], ["QuantizeLinear", "DequantizeLinear"]]


def with_external_data(folder, location):
    onnx.save(
        attention(), folder / "net.onnx", save_as_external_data=True, location="data", size_threshold=99
    )
    proto = onnx.load(folder / "net.onnx", load_external_data=False)
    proto.graph.initializer[0].external_data[0].value = location
    return write(folder, proto)


def test_external_data_gives_the_same_cases(tmp_path):
    (folder := tmp_path / "apart").mkdir()
    apart, together = load(with_external_data(folder, "data")), load(write(tmp_path, attention()))
    assert [case.graphs for case in apart] == [case.graphs for case in together]


@pytest.mark.parametrize("location", ["../data", "{top}/data", "link", "inner/../../data", "..\\data"])
def test_external_data_is_read_only_from_the_models_folder(tmp_path, location):
    (folder := tmp_path / "model").mkdir()
    path = with_external_data(folder, location.format(top=tmp_path))
    (folder / "data").rename(tmp_path / "data")
    (folder / "link").symlink_to(tmp_path / "data")
    with pytest.raises(InputError, match="read only from the model's own folder"):
        load(path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("net (float[2] x) => (float[2] y) { a = Add(x, y) y = Neg(a) }", "form a cycle"),
        ("net (float[2] x) => (float[2] y) { y = Add(x, w) }", '"w", which nothing gives'),
        ("net (float[2] x) => (float[2] y) { y = Neg(x) y = Abs(x) }", "already has a value"),
        ("net (float[2] x, float[3] w) => (float[2] y) { y = Add(x, w) }", r"node 0 \(Add\)"),
        ("net (float[99999999, 99999999] x) => (float[2] y) { y = Neg(x) }", "limit"),
        ("net (string[2] x) => (string[2] y) { y = Identity(x) }", "no case can hold"),
    ],
)
def test_an_absurd_model_gets_a_message(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load(write(tmp_path, model(text)))


def damaged(proto, rng):
    """Bytes that are cut or changed, or a graph with one field changed."""
    nodes, tensors = proto.graph.node, proto.graph.initializer
    node, extreme = rng.choice(nodes), rng.choice([-(2**40), -2, -1, 0, 1, 5, 2**31, 2**62])
    match rng.randrange(8):
        case 0:
            node.input[rng.randrange(len(node.input))] = rng.choice(["", *rng.choice(nodes).output])
        case 1:
            node.input[rng.randrange(len(node.input))] = rng.choice(tensors).name
        case 2:
            node.op_type = rng.choice(onnx.defs.get_all_schemas()).name
        case 3:
            name = rng.choice(["axis", "group", "strides", "pads", "dilations", "to", "block_size"])
            value = [extreme] * rng.choice([1, 2, 4]) if name in ("strides", "pads", "dilations") else extreme
            node.attribute.append(onnx.helper.make_attribute(name, value))
        case 4:
            rng.choice(tensors).dims.append(extreme)
        case 5:
            rng.choice(tensors).data_type = rng.randrange(30)
        case _:
            content = bytearray(proto.SerializeToString())
            content[rng.randrange(len(content))] = rng.randrange(256)
            return content[: rng.choice([None, None, rng.randrange(len(content))])]
    return proto.SerializeToString()


@pytest.mark.parametrize("proto", [attention, quantized, dynamically_quantized])
def test_a_damaged_file_loads_or_gets_a_message(tmp_path, proto):
    loaded = 0
    for seed in SEEDS:
        (path := tmp_path / f"seed{seed}.onnx").write_bytes(damaged(proto(), random.Random(seed)))
        with contextlib.suppress(InputError):
            loaded += bool(load(path))
    assert loaded < len(SEEDS)


def test_export_and_locate_take_a_model(tmp_path):
    path = write(tmp_path, quantized())
    assert harness("export", path, "--format", "onnx", "--out", tmp_path / "tests").returncode == 0
    assert set(run(tmp_path, tmp_path / "tests", "--device", "onnxruntime").statuses) == {"pass"}
    (tmp_path / "devices.yaml").write_text(
        "devices:\n  bad: {backend: reference, faults: [per-channel-as-per-tensor@CONV_2D]}\n"
    )
    done = harness("locate", path, "--device", "bad", "--out", "located", cwd=tmp_path)
    assert (done.returncode, "layer 3 (Conv" in done.stdout) == (1, True), done.stdout + done.stderr
    done = harness(
        "reduce", path, "--case", "net_003_Conv", "--device", "bad", "--out", "small", cwd=tmp_path
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("name", "advice"), [("m.pte", "litert_torch.convert"), ("m.xyz", "convert any other")]
)
def test_another_format_is_told_how_to_become_one_that_is_read(tmp_path, name, advice):
    (tmp_path / name).write_bytes(b"ET12")
    done = harness("list", tmp_path / name)
    assert (done.returncode, advice in done.stderr) == (2, True)


@needs_vectors
def test_each_layer_of_todays_exporter_passes(tmp_path):
    done = run(tmp_path, *(CORPUS / "modern-models").glob("*.onnx"), "--device", "onnxruntime,reference")
    assert (done.code, set(done.statuses)) == (0, {"pass"})


def test_a_layer_with_a_large_table_is_cut_whole(tmp_path):

    table = np.arange(5 << 20, dtype=np.int32).astype(np.int8).reshape(-1, 5)
    text = "net (int64[3] at) => (int8[3, 5] y) { y = Gather(table, at) }"
    layer, _ = model_cases(write(tmp_path, model(text, table=table)), ModelOptions(), tuple)
    onnx.checker.check_model(cut := onnx.load_from_string(layer.file.content))
    assert (onnx.numpy_helper.to_array(cut.graph.initializer[0]) == table).all()
