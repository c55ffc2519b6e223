import json
import re

import numpy as np
import pytest

from harness.formats.cases import read_cases
from tests.support.cli import HARNESS, harness, run, write_spec
from tests.support.lab import needs_lab, run_in_lab
from tests.support.models import LAYERS, SHAPE, classifier, write_model

ZERO_POINT = "zero-point-ignored@DEPTHWISE_CONV_2D"


def locate(folder, fault, *flags, form="per-channel"):
    write_model(folder, form)
    (folder / "devices.yaml").write_text(f"devices: {{d: {{backend: reference, faults: [{fault}]}}}}")
    done = harness("locate", "net.tflite", "--device", "d", "--out", "out", *flags, cwd=folder)
    return done, json.loads((folder / "out" / "locate.json").read_text())


def test_it_names_the_layer_its_error_and_its_cause(tmp_path):
    done, found = locate(tmp_path, ZERO_POINT)
    first = found["first_wrong"]
    assert (done.returncode, first["index"], first["operation"]) == (1, 1, "DEPTHWISE_CONV_2D")
    assert first["diagnosis"][0] == "zero-point-ignored"
    assert first["error"]["size"] > first["error"]["allowed"] == 1
    assert [layer["operation"] for layer in found["layers"]] == LAYERS
    for line in (
        "First wrong: layer 1 (DEPTHWISE_CONV_2D)",
        "steps, where 1 is allowed",
        "zero-point-ignored: ",
    ):
        assert line in done.stdout

    page = tmp_path / "out" / "index.html"
    page.unlink()
    assert harness("report", "out", cwd=tmp_path).returncode == 0
    bars = re.findall(r' title="layer (\d) \(\w+\): (\w+)', page.read_text())
    assert bars == [(str(index), "fail" if index in (1, 3) else "pass") for index in range(8)]

    folder = tmp_path / "out" / "reproducer"
    (case,) = read_cases(folder / "reproducer.cases.json")
    assert np.array_equal(np.load(folder / "output0.npy"), case.outputs[0].array())
    assert not np.array_equal(np.load(folder / "actual0.npy"), case.outputs[0].array())
    assert json.loads((folder / "device.json").read_text())["details"]["faults"] == ZERO_POINT
    again = run(tmp_path, folder, "--input", folder / "input0.npy", "--device", "d,reference")
    assert {(each["device"], each["status"]) for each in again.results} == {
        ("d", "fail"),
        ("reference", "pass"),
    }
    assert len(again.results) == 6  # the case file, and the model's layer and whole


def test_it_names_a_fused_pair(tmp_path):
    done, found = locate(tmp_path, "fusion-bug")
    first = found["first_wrong"]
    assert (first["index"], [each["index"] for each in first["only_with"]]) == (1, [0])
    assert (first["diagnosis"][0], {layer["status"] for layer in found["layers"]}) == ("fusion-bug", {"pass"})
    assert "layer 0 (CONV_2D) followed by layer 1 (DEPTHWISE_CONV_2D)" in done.stdout
    assert "harness locate net.tflite --device d" in (tmp_path / "out" / "results.jsonl").read_text()


def test_on_a_correct_device_it_finds_nothing(tmp_path):
    done, found = locate(tmp_path, "")
    assert (done.returncode, found["first_wrong"], found["reproducer"]) == (0, None, None)
    assert done.stdout.startswith("Nothing is wrong in 8 layers")
    assert harness("locate", "net.tflite", "--device", "d", "--out", "out", cwd=tmp_path).returncode == 2


def test_a_fault_between_executions_is_in_no_layer_and_still_fails(tmp_path):
    done, found = locate(tmp_path, "stale-output", "--scrub")
    assert (done.returncode, found["first_wrong"], found["whole"]["diagnosis"][0]) == (
        1,
        None,
        "stale-output",
    )
    assert found["reproducer"]["shows_fault"]


@pytest.mark.parametrize(("form", "fault"), [("per-channel", ZERO_POINT), ("float", "fusion-bug")])
def test_a_scrubbed_reproducer_shows_the_fault_and_nothing_private(tmp_path, form, fault):
    done, found = locate(tmp_path, fault, "--scrub", form=form)
    assert found["reproducer"]["shows_fault"]
    assert "The fault still shows" in done.stdout
    assert not (tmp_path / "out" / "failures").exists()
    folder = tmp_path / "out" / "reproducer"
    assert run(tmp_path, folder / "reproducer.cases.json", "--device", "d").statuses == {"fail": 1}
    private = [x.data for x in classifier(form).graphs[0].operands if x.data and len(x.data) > 8]
    (case,) = read_cases(folder / "reproducer.cases.json")
    for content in [path.read_bytes() for path in folder.iterdir()] + [
        x.data or b"" for x in case.graphs[0].operands
    ]:
        assert not any(each in content for each in (b"secret", b"net_", *private))


def test_it_says_when_scrubbing_hides_the_fault(tmp_path):
    # Both signs of 70,000 overflow float16. Values with their mean and deviation do not.
    image = np.zeros(SHAPE)
    image[0, 5, 5] = 70_000, -70_000, 0
    np.save(tmp_path / "in.npy", image)
    done, found = locate(tmp_path, "hidden-fp16", "--scrub", "--relaxed", "--input", "in.npy", form="float")
    assert (found["first_wrong"]["index"], found["reproducer"]["shows_fault"]) == (0, False)
    assert "does NOT show" in done.stdout


def test_what_is_no_model_is_refused_before_anything_is_written(tmp_path):
    (tmp_path / "empty.tflite").touch()
    for path, message in (
        (write_spec(tmp_path / "a.mod.py"), "not a model"),
        ("empty.tflite", "empty.tflite: "),
        ("no.pb", "no such file"),
    ):
        done = harness("locate", path, "--device", "reference", "--out", "out", cwd=tmp_path)
        assert (done.returncode, message in done.stderr, (tmp_path / "out").exists()) == (2, True, False)


@needs_lab
def test_on_a_phone_it_also_lists_what_the_driver_leaves(tmp_path):
    command = [*HARNESS, "locate", write_model(tmp_path), "--device", "pixel", "--out", tmp_path / "out"]
    done = run_in_lab(command, "--driver", f"fault,name={ZERO_POINT}", "--driver", "refuse,op=SOFTMAX")
    found = json.loads((tmp_path / "out" / "locate.json").read_text())
    assert (done.returncode, found["first_wrong"]["index"], found["fell_back"]) == (1, 1, [7]), done.stderr
    assert re.search(r"On the CPU: +SOFTMAX at 7", done.stdout)
    assert "simulated" in done.stdout
