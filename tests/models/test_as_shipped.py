"""The whole model with the runtime's own CPU fallback, its metrics, and its float model."""

import csv
import math
from importlib.util import find_spec

import numpy as np
import pytest

from harness import api
from harness.formats.tflite.model import CUSTOM, OptionTable
from harness.ir.signature import F32
from harness.judge.metrics import metrics_of
from harness.models.cases import model_cases
from harness.models.options import ModelOptions
from tests.support import onnx_files
from tests.support.cli import harness, run
from tests.support.corpus import CORPUS, needs_vectors
from tests.support.graphs import expected, single, tensor
from tests.support.lab import needs_lab
from tests.support.models import SHAPE, inserting, write_model
from tests.support.tflite import c_library, external_delegate
from tests.support.tflite_files import File

needs_qnn = pytest.mark.skipif(not find_spec("onnxruntime_qnn"), reason="it needs the extra `qnn`")


def whole(done):
    (result,) = (each for each in done.results if each["case"].endswith("_whole"))
    return result


def partly_taken(folder):
    """The test delegate takes MAXIMUM, and leaves TANH."""
    f = File()
    x = f.input(F32, (1, 6))
    first = f.op("MAXIMUM", [x, f.weights(F32, (1, 6))], f.tensor(F32, (1, 6)))
    bent = f.op("TANH", [first], f.tensor(F32, (1, 6)))
    f.op("MAXIMUM", [bent, x], f.tensor(F32, (1, 6)))
    (path := folder / "net.tflite").write_bytes(f.content)
    return path


@pytest.mark.parametrize("through_runner", [False, True])
def test_a_whole_with_a_layer_on_the_cpu_is_judged(tmp_path, through_runner):
    keys = f"backend: tflite, delegate: {external_delegate()}" + through_runner * f", library: {c_library()}"
    config = f"right: {{{keys}}}\n  wrong: {{{keys}, delegate_options: {{offset: 0.25}}}}"
    model = partly_taken(tmp_path)
    right = run(tmp_path, model, "--device", "right", config=config)
    assert (right.code, whole(right)["status"]) == (0, "fallback")
    said = (
        "the delegate leaves TANH (float32) at index 1 to the CPU. It computes 2 partitions: operators 0; 2"
    )
    assert whole(right)["message"] == said
    assert (
        whole(right)["metrics"]["cosine"] > 0.999999
        and "net_whole on right: fallback, cosine" in right.stdout
    )
    wrong = run(tmp_path, model, "--case", "net_whole", "--device", "wrong")
    assert (wrong.code, whole(wrong)["status"]) == (1, "fail")
    assert said in whole(wrong)["message"] and whole(wrong)["metrics"]["sqnr_db"] < 20
    again = run(tmp_path, wrong.folder / whole(wrong)["artifacts"], "--device", "wrong,tflite")
    assert {each["device"]: each["status"] for each in again.results} == {"wrong": "fail", "tflite": "pass"}


def test_a_layer_is_never_run_on_the_cpu(tmp_path):
    layer = model_cases(partly_taken(tmp_path), ModelOptions(), lambda: None)[1]
    (tmp_path / "devices.yaml").write_text(
        f"devices: {{d: {{backend: tflite, delegate: {external_delegate()}}}}}"
    )
    with api.open_device("d", tmp_path / "devices.yaml") as device:
        assert (device.check(layer).status, device.run(layer).outputs) == ("fallback", ())


@needs_lab
def test_a_phone_runs_it_through_the_nnapi_delegate(tmp_path):
    c_library()
    model = write_model(tmp_path, "float", edit=inserting("GELU", 2))
    done = run(tmp_path, model, "--case", "net_whole", "--device", "pixel-tflite", lab=[])
    assert whole(done)["status"] == "fallback" and "GELU (float32) at index 3" in whole(done)["message"]
    assert whole(done)["metrics"]["top1"] == 1


@needs_qnn
def test_a_provider_runs_it_beside_onnx_runtimes_cpu(tmp_path):
    text = "net (float[2, 8] x) => (float[2, 8] y) { a = Relu(x)  b = Hardmax(a)  y = Add(b, a) }"
    model = onnx_files.model(text)
    for at, node in enumerate(model.graph.node):
        node.name = f"n{at}"
    result = whole(run(tmp_path, onnx_files.write(tmp_path, model), "--device", "qnn-htp"))
    said = "the provider leaves Hardmax at index 1 to the CPU. It computes 2 partitions: operators 0; 2"
    assert (result["status"], result["message"]) == ("fallback", said) and result["metrics"][
        "cosine"
    ] > 0.9999


@pytest.mark.parametrize(("script", "status"), [("", "fallback"), ("cp $2/0.npy $3/0.npy;", "fail")])
def test_a_command_that_used_a_cpu_may_give_outputs(tmp_path, script, status):
    words = f'[sh, -c, "{script} exit 78", sim, "{{model}}", "{{inputs}}", "{{outputs}}"]'
    config = f"d: {{backend: command, format: tflite, run: {words}}}"
    done = run(tmp_path, partly_taken(tmp_path), "--device", "d", config=config)
    assert [each["status"] for each in done.results].count("fallback") == 3 + (status == "fallback")
    assert (whole(done)["status"], "metrics" in whole(done)) == (status, bool(script))


def measured(right, got):
    right, got = np.float32(right), np.float32(got)
    return metrics_of(single("ABS", [tensor(F32, right)], expected(F32, right)), [[got]])


@pytest.mark.parametrize(
    ("right", "got", "cosine", "sqnr"),
    [
        ([3, 4], [3, 4], 1, 200),
        ([3, 4], [4, 3], 24 / 25, 10 * math.log10(25 / 2)),
        ([3, 4], [6, 8], 1, 0),
        ([3, 4], [0, 0], 0, 0),
        ([0, 0], [0, 0], 1, 200),
        ([0, 0], [0, 1], 0, -200),
        ([3, 4], [3, np.nan], 0, -200),
        ([3, 4, -np.inf, -3e38], [4, 3, -65504, -np.inf], 24 / 25, 10 * math.log10(25 / 2)),
    ],
)
def test_cosine_and_sqnr_are_numbers_whatever_came_out(right, got, cosine, sqnr):
    found = measured(right, got)
    assert (found.cosine, found.sqnr_db) == (pytest.approx(cosine), pytest.approx(sqnr, abs=0.01))


def test_top_1_is_the_share_of_samples_that_agree(tmp_path):
    case = model_cases(write_model(tmp_path, "float"), ModelOptions(), lambda: None)[-1]
    outputs = [[each.outputs[0].array()] for each in case.each_set()]
    assert metrics_of(case, outputs).top1 == 1
    outputs[2] = [-outputs[2][0]]
    assert (metrics_of(case, outputs).top1, metrics_of(case, outputs).cosine) == (0.75, pytest.approx(-1))
    assert metrics_of(case, outputs[:3]) is None


def test_against_tells_what_quantisation_lost_from_what_the_device_lost(tmp_path):
    model, original = write_model(tmp_path), write_model(tmp_path, "float", "original")
    config = "bad: {backend: reference, faults: [zero-point-ignored]}"
    good = run(
        tmp_path, model, "--against", original, "--min-cosine", 0.9, "--device", "reference", config=config
    )
    metrics = whole(good)["metrics"]
    assert good.code == 0 and metrics["cosine"] == 1 and 0.9 < metrics["against"]["cosine"] < 1
    assert metrics["against"] == metrics["quantization"]
    layers = [each["metrics"]["against"]["cosine"] for each in good.results if each is not whole(good)]
    assert len(layers) > 8 and min(layers) > 0.9 and "Quantisation, in 8 layers" in good.stdout
    for report in ("summary.md", "index.html"):
        assert "Reference against the float model" in (good.folder / report).read_text()
    *_, row = csv.DictReader((good.folder / "results.csv").open(encoding="utf-8-sig"))
    assert float(row["against_cosine"]) == metrics["against"]["cosine"]
    bad = whole(run(tmp_path, model, "--against", original, "--device", "bad"))["metrics"]
    assert bad["quantization"] == metrics["quantization"] and bad["against"]["sqnr_db"] < 10 > bad["sqnr_db"]


def test_min_cosine_fails_a_model_that_the_device_computes_right(tmp_path):
    model, original = write_model(tmp_path), write_model(tmp_path, "float", "original")
    done = run(tmp_path, model, "--against", original, "--min-cosine", 1, "--device", "tflite")
    assert (done.code, done.statuses["fail"], whole(done)["status"]) == (1, 1, "fail")
    assert "Quantisation lost it, and not the device" in whole(done)["message"]
    assert "--min-cosine=1.0" in whole(done)["repeat"] and "diagnosis" not in whole(done)


@needs_qnn
@needs_vectors
def test_min_cosine_is_not_excused_by_the_cpu_that_misses_it_too(tmp_path):
    models = CORPUS / "modern-models"
    flags = "--against", models / "encoder_f32.onnx", "--min-cosine", 1, "-k", "whole"
    assert run(tmp_path, models / "encoder_qdq_int8.onnx", *flags, "--device", "qnn-htp").statuses == {
        "fail": 1
    }


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--min-cosine", "0.9"], "name that with --against"),
        (["--against", "net.tflite", "--min-cosine", "99%"], "not a number from -1 to 1"),
        (["--against", "absent.tflite"], "--against absent.tflite: no such file"),
        (["--against", "other/net.tflite"], f"has the shape {list(SHAPE)}"),
    ],
)
def test_a_float_model_that_will_not_do_is_refused(tmp_path, flags, message):
    (tmp_path / "other").mkdir()
    partly_taken(tmp_path / "other")
    done = harness("run", write_model(tmp_path), *flags, "--device", "reference", cwd=tmp_path)
    assert done.returncode == 2 and message in done.stderr


def test_rounding_a_layers_input_to_float16_raises_no_false_alarm(tmp_path):
    f = File()
    f.op("SOFTMAX", [f.input(F32, (1, 2))], f.tensor(F32, (1, 2)), "SoftmaxOptions", Beta=1.0)
    (tmp_path / "net.tflite").write_bytes(f.content)
    np.save(tmp_path / "x.npy", np.float32([[600.24, 600.26]]))  # which float16 puts 0.5 apart
    done = run(tmp_path, "net.tflite", "--input", "x.npy", "--relaxed", "--device", "litert-fp16")
    assert done.statuses == {"pass": 2} and whole(done)["metrics"]["cosine"] < 0.99


@needs_vectors
def test_todays_models_get_metrics_and_no_false_alarm(tmp_path):
    models = list((CORPUS / "modern-models").glob("*.tflite"))
    done = run(tmp_path, *models, "-k", "whole", "--device", "xnnpack")
    assert set(done.statuses) == {"pass", "fallback"} and len(done.results) > len(models)
    assert all(each["metrics"]["cosine"] > 0.999 for each in done.results)


def test_a_float_model_that_nothing_can_run_is_the_one_that_is_named(tmp_path):
    write_model(tmp_path, "float", "original", inserting("Mish", 2, OptionTable(CUSTOM)))
    done = run(tmp_path, write_model(tmp_path), "--against", "original.tflite", "--device", "reference")
    assert done.code == 2 and "--against original.tflite: layer 3" in done.stderr
