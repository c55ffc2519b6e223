"""Folders of samples and images, and models that are too large to hold at once."""

import threading
import tracemalloc

import numpy as np
import pytest
from PIL import Image

from harness.errors import InputError
from harness.formats.cases import read_cases
from harness.ir import Lifetime, Operand
from harness.ir.signature import F32, I8, U8
from harness.judge import compare
from harness.judge.drift import with_drift_measured
from harness.loading import progress
from harness.loading.selection import Selection
from harness.models.cases import model_cases, stream_cases
from harness.models.model import LoadedModel
from harness.models.options import ModelOptions
from harness.models.user_inputs import read_given
from tests.support.cli import harness, run
from tests.support.graphs import typed
from tests.support.models import SHAPE, write_model
from tests.support.tflite_files import File

PIXELS = np.arange(2 * 2 * 3, dtype=np.uint8).reshape(2, 2, 3) * 20


def samples(path, shape=(1, 2, 2, 3), kind=F32, **options):
    declared = typed(kind, shape) if kind is F32 else typed(kind, shape, 0.5, 3)
    return read_given(ModelOptions((str(path),), **options), [Operand("x", declared, Lifetime.INPUT)])[0]


@pytest.fixture
def picture(tmp_path):
    Image.fromarray(PIXELS).save(path := tmp_path / "a cat.PNG")
    return path


def test_an_image_takes_the_inputs_layout_type_and_normalisation(picture):
    np.testing.assert_allclose(samples(picture)[0][0], PIXELS / 255, rtol=1e-6)
    (first,) = samples(picture, (1, 3, 2, 2), image_mean=(0.1, 0.2, 0.3), image_std=(0.5,))
    np.testing.assert_allclose(first[0].transpose(1, 2, 0), (PIXELS / 255 - [0.1, 0.2, 0.3]) / 0.5, atol=1e-6)
    assert (samples(picture, kind=U8)[0] == PIXELS).all()
    assert (samples(picture, kind=I8)[0] == PIXELS.astype(int) - 128).all()
    assert (samples(picture, kind=U8, image_std=(1 / 255 * 4,))[0] == PIXELS // 2 + 3).all()


def test_crop_keeps_the_middle_and_stretch_keeps_all(tmp_path):
    wide = np.zeros((8, 40), np.uint8)
    wide[:, 12:28] = 255
    Image.fromarray(wide).save(tmp_path / "wide.png")
    assert samples(tmp_path / "wide.png", (1, 8, 8, 1))[0].min() == 1
    assert samples(tmp_path / "wide.png", (1, 8, 8, 1), image_fit="stretch")[0].mean() == pytest.approx(
        0.4, 0.02
    )


def test_an_image_as_cameras_and_editors_save_it_gives_the_same_values(tmp_path, picture):
    exif = Image.Exif()
    exif[0x0112] = 6  # it lies on its side
    Image.fromarray(np.rot90(PIXELS)).save(tmp_path / "turned.png", exif=exif)
    Image.fromarray(PIXELS).convert("RGBA").save(tmp_path / "alpha.png")
    Image.fromarray(PIXELS).quantize(4).save(tmp_path / "palette.gif")
    assert all((each == samples(picture)[0]).all() for each in samples(tmp_path))
    Image.fromarray(PIXELS[..., 0].astype(np.uint16) * 257).save(tmp_path / "deep.png")
    np.testing.assert_allclose(
        samples(tmp_path / "deep.png", (1, 2, 2, 1))[0][0], PIXELS[..., :1] / 255, 1e-6
    )


def test_a_folder_gives_its_samples_in_the_order_of_their_names(tmp_path):
    (tmp_path / "more").mkdir()
    np.save(tmp_path / "10.npy", np.full((1, 2), 10))
    np.save(tmp_path / "2.npy", [[2, 2], [3, 3]])
    np.savez(tmp_path / "more/1.npz", x=[[11, 11]])
    for junk in (".DS_Store", "._2.npy", "labels.txt", "Thumbs.db"):
        (tmp_path / junk).write_bytes(b"junk")
    assert [each[0, 0] for each in samples(tmp_path, (1, 2))] == [2, 3, 10, 11]


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("notes.txt", b"", {}, "holds no .npy or .npz file and no image"),
        ("b.jpg", b"<html>", {}, "b.jpg: it is not an image"),
        ("b.png", slice(50), {}, "b.png: cannot read the image"),
        ("b.png", slice(None), {"shape": (1, 12)}, "needs .1, height, width, channels"),
        ("b.png", slice(None), {"shape": (1, 3, 1, 1)}, "see --input-shape"),
        ("b.png", slice(None), {"image_mean": (1, 2)}, "need one number, or 3"),
    ],
)
def test_a_bad_sample_is_named(tmp_path, picture, name, content, options, message):
    (folder := tmp_path / "folder").mkdir()
    (folder / name).write_bytes(content if isinstance(content, bytes) else picture.read_bytes()[content])
    with pytest.raises(InputError, match=message):
        samples(folder, **options)


def test_every_one_of_many_samples_is_judged_and_the_failure_keeps_two(tmp_path):
    (folder := tmp_path / "samples").mkdir()
    for number in range(100):
        np.save(folder / f"{number}.npy", np.full((1, 2), 1 + (number == 90) / 4096, np.float32))
    f = File()
    x = f.input(F32, (1, 2))
    f.op("MUL", [x, x], f.tensor(F32, (1, 2)), "MulOptions")
    (tmp_path / "net.tflite").write_bytes(f.content)
    done = run(tmp_path, "net.tflite", "--input", folder, "--device", "litert-fp16,tflite")
    (failure,) = done.with_status("fail")
    assert done.statuses["pass"] == 3 and failure["message"].startswith("input set 91 of 100")
    (kept,) = read_cases(done.folder / failure["artifacts"] / "case.cases.json.gz")
    assert [each.outputs[0].array()[0, 0] > 1 for each in kept.each_set()] == [False, True]


def test_resuming_notices_a_new_sample(tmp_path):
    (folder := tmp_path / "samples").mkdir()
    np.save(folder / "a.npy", np.zeros(SHAPE))
    done = run(tmp_path, write_model(tmp_path), "--input", "samples", "--device", "reference")
    assert harness("run", "--resume", done.folder, cwd=tmp_path).returncode == 0
    np.save(folder / "b.npy", np.ones(SHAPE))
    resumed = harness("run", "--resume", done.folder, cwd=tmp_path)
    assert resumed.returncode == 2 and "changed: samples" in resumed.stderr


def chain(folder, layers, size=1 << 16):
    f = File()
    x = f.input(F32, (1, size))
    for _ in range(layers):
        x = f.op("NEG", [x], f.tensor(F32, (1, size)))
    (path := folder / f"chain{layers}.tflite").write_bytes(f.content)
    return path


def test_memory_follows_the_largest_layer_and_not_the_sum(tmp_path):
    def peak(layers):
        tracemalloc.start()
        cases = stream_cases(chain(tmp_path, layers), ModelOptions(), lambda: None, lambda *_: True)
        assert sum(1 for _ in cases) == layers + 1
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    peak(2)  # which imports all that is needed
    assert peak(100) < 1.5 * peak(10)


def test_a_model_that_comes_in_parts_is_run_listed_and_sharded_whole(tmp_path):
    model = chain(tmp_path, 12, 1 << 18)
    names = harness("list", model).stdout.split()
    assert names == [*(f"chain12_{at:03}_NEG" for at in range(12)), "chain12_whole"]
    shards = [run(tmp_path, model, "--shard", f"{at}/2", "--device", "reference") for at in (1, 2)]
    assert sorted(each["case"] for done in shards for each in done.results) == names
    assert [done.run["cases"]["chain12.tflite"] for done in shards] == [len(done.results) for done in shards]


@pytest.mark.parametrize(
    ("selection", "runs", "made"),
    [
        (Selection("nothing"), 0, 0),
        (Selection(names=frozenset(["net_004_ADD"])), 2, 1),
        (Selection("DEPTHWISE and not (whole or _to_)"), 2, 2),
    ],
)
def test_only_what_is_selected_is_made(tmp_path, monkeypatch, selection, runs, made):
    calls, real = [], LoadedModel._run
    monkeypatch.setattr(LoadedModel, "_run", lambda *given: calls.append(1) or real(*given))
    cases = stream_cases(
        write_model(tmp_path), ModelOptions(), tuple, lambda *x: selection.may_need("net", *x)
    )
    assert (len(list(cases)), len(calls)) == (made, runs)


def test_a_drift_that_is_due_gives_the_verdicts_of_the_measured_one(tmp_path):
    model = write_model(tmp_path)
    *_, due = stream_cases(model, ModelOptions(), tuple, lambda *_: True)
    measured = model_cases(model, ModelOptions(), tuple)[-1]
    assert due.drift_due and with_drift_measured(due) == measured
    due, measured, verdicts = due.each_set()[0], measured.each_set()[0], set()
    for steps in range(40):
        output = due.outputs[0].array().copy()
        output[0, output.argmin()] += steps
        assert compare(due, [output]) == compare(measured, [output])
        verdicts.add((steps > 1, compare(due, [output]).passed))
    assert verdicts == {(False, True), (True, True), (True, False)}


def test_a_variance_that_quantising_rounds_to_zero_does_not_refuse_the_model(tmp_path):
    f = File()
    x = f.input(I8, (1, 8), 0.01, 0)
    square = f.op("MUL", [x, x], f.tensor(I8, (1, 8), 100.0, -128), "MulOptions")
    f.op("RSQRT", [square], f.tensor(I8, (1, 8), 0.01, -128))
    (tmp_path / "net.tflite").write_bytes(f.content)
    assert run(tmp_path, "net.tflite", "--device", "reference,tflite").statuses == {"pass": 6}


def test_a_slow_load_shows_life(monkeypatch):
    monkeypatch.setattr(progress, "_FIRST_SECONDS", 0)
    lines, heard = [], threading.Event()
    with progress.showing_progress("big.onnx", lambda line: (lines.append(line), heard.set())):
        assert heard.wait(60)
    assert lines[0].startswith("Loading big.onnx")
