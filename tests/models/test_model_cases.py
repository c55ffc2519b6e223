import dataclasses
import io

import numpy as np
import pytest
from msgspec.structs import replace

from harness import api
from harness.backends.input_sets import run_all
from harness.backends.reference import ReferenceBackend
from harness.engine.verdict import judge
from harness.errors import InputError
from harness.formats.cases import read_cases, write_cases
from harness.formats.tflite.bundle import bundle
from harness.formats.tflite.model import CUSTOM, OptionTable
from harness.ir.subject import subject_operations
from harness.loading.selection import Selection
from harness.models.cases import model_cases
from harness.models.options import ModelOptions
from harness.reference.activations import activations
from tests.support.cli import harness, run, write_spec
from tests.support.corpus import CORPUS, needs_vectors
from tests.support.graphs import entry
from tests.support.models import FORMS, LAYERS, SHAPE, inserting, write_model


def load(path, **options):
    return model_cases(path, ModelOptions(**options), lambda: None)


def verdict(case, settings="", profile="cts"):
    (outcome,) = run_all(ReferenceBackend(entry(f"{{backend: reference, {settings}}}")), [case.job()])
    return judge(case, outcome, profile)


def fed(case):
    main = case.graphs[0]
    return main.operands[main.inputs[0]].array()


@pytest.fixture(scope="module")
def tflite():
    with api.open_device("tflite") as device:
        yield device


@pytest.mark.parametrize("form", FORMS)
def test_each_layer_and_the_whole_pass_on_correct_devices(tmp_path, tflite, form):
    path = write_model(tmp_path, form)
    *layers, whole = cases = load(path)
    assert [subject_operations(case) for case in layers] == [(name,) for name in LAYERS]
    assert (layers[1].name, whole.name) == ("net_001_DEPTHWISE_CONV_2D", "net_whole")
    assert whole.tflite == path.read_bytes()
    for case in cases:
        assert tflite.check(case, "strict").status == "pass", case.name
        for rounding in ("double", "single", "ideal"):
            assert verdict(case, f"rounding: {rounding}", "strict").status == "pass", case.name


def test_a_layer_gets_the_activations_that_reach_it(tmp_path):
    *layers, whole = load(write_model(tmp_path))
    values = activations(whole)
    for layer, operation in zip(layers, whole.graphs[0].operations, strict=True):
        assert np.array_equal(fed(layer), values[operation.inputs[0]])
        assert np.array_equal(layer.outputs[0].array(), values[operation.outputs[0]])


@pytest.mark.parametrize(
    ("form", "fault"),
    [
        ("per-channel", "zero-point-ignored@DEPTHWISE_CONV_2D"),
        ("uint8", "zero-point-ignored@FULLY_CONNECTED"),
        ("int8", "fusion-bug"),
        ("int8", "stale-output"),
        ("float", "hidden-fp16"),
    ],
)
def test_the_whole_model_fails_on_a_faulty_device(tmp_path, form, fault):
    assert verdict(load(write_model(tmp_path, form))[-1], f"faults: [{fault}]").status == "fail"


def test_relaxed_allows_float16(tmp_path):
    cases = load(write_model(tmp_path, "float"), relaxed=True)
    assert {verdict(case, "faults: [hidden-fp16]").status for case in cases} == {"pass"}


def test_a_files_name_does_not_widen_the_tolerance(tmp_path):
    layer = load(write_model(tmp_path, name="mobilenet"))[0]
    expected = layer.outputs[0].array()
    assert not api.compare(layer, [np.where(expected < 100, expected + 2, expected)]).passed


def test_the_seed_decides_the_inputs(tmp_path):
    path = write_model(tmp_path)
    assert load(path) == load(path)
    assert not np.array_equal(fed(load(path)[0]), fed(load(path, seed=1)[0]))
    assert len({fed(each).tobytes() for each in load(path)[-1].each_set()}) == 4


def test_a_models_cases_survive_a_case_file(tmp_path):
    cases = load(write_model(tmp_path, edit=inserting("Mish", 2, OptionTable(CUSTOM)))) + load(
        write_model(tmp_path, name="plain")
    )
    write_cases(cases, tmp_path / "a.cases.json")
    assert read_cases(tmp_path / "a.cases.json") == cases
    assert b'"format_version":2' in (tmp_path / "a.cases.json").read_bytes()


def test_each_derived_form_has_a_drift_of_its_own(tmp_path, tflite):
    forms = Selection(derived=True).among("net", load(write_model(tmp_path, "float"))[-1:])
    by_name = {case.name.removeprefix("net_whole_auto_"): case for case in forms}
    assert by_name["quant8"].drift[0].largest >= 2 > 0.001 > by_name["net_whole"].drift[0].largest > 0
    statuses = {name: tflite.check(case).status for name, case in by_name.items()}
    others = {name: status for name, status in statuses.items() if status != "pass"}
    assert others == dict.fromkeys(["quant16", "quant16_w4", "quant8_signed_w4"], "unsupported")


def test_a_custom_layer_is_named_and_the_others_run(tmp_path, tflite):
    cases = load(write_model(tmp_path, edit=inserting("Mish", 2, OptionTable(CUSTOM))))
    for check in (verdict, tflite.check):
        verdicts = [check(case) for case in cases]
        assert [each.status for each in verdicts] == [
            *["pass"] * 3,
            "unsupported",
            *["pass"] * 5,
            "unsupported",
        ]
        assert "Mish" in verdicts[3].message
        assert "Mish" in verdicts[-1].message


def test_tflite_answers_for_a_layer_that_only_it_has(tmp_path, tflite):
    def insert(model):
        inserting("ATAN2", 2)(model)
        nodes = model.subgraphs[0].nodes
        nodes[3] = dataclasses.replace(nodes[3], inputs=nodes[3].inputs * 2)

    cases = load(write_model(tmp_path, "float", edit=insert))
    assert np.allclose(fed(cases[4]), np.arctan2(fed(cases[3]), fed(cases[3])), atol=1e-6)
    assert (verdict(cases[-1]).status, tflite.check(cases[-1]).status) == ("unsupported", "pass")
    assert tflite.check(replace(cases[-1], tflite=None)).status == "unsupported"


def test_given_inputs_are_used(tmp_path):
    path, real = write_model(tmp_path), np.random.RandomState(0).uniform(-0.9, 0.9, (3, *SHAPE[1:]))
    np.save(tmp_path / "real.npy", real)
    *layers, whole = load(path, inputs=(str(tmp_path / "real.npy"),))
    stored = np.concatenate([fed(each) for each in whole.each_set()])
    declared = whole.graphs[0].operands[whole.graphs[0].inputs[0]].type
    assert (
        np.abs((stored.astype(int) - declared.zero_point) * declared.scale - real).max()
        < declared.scale * 0.51
    )
    assert np.array_equal(fed(layers[0]), stored[:1])

    np.savez(tmp_path / "stored.npz", secret_image=stored[1].astype(np.int64))
    for flag in (f"{tmp_path}/stored.npz", f"secret_image={tmp_path}/stored.npz"):
        (only,) = load(path, inputs=(flag,))[-1].each_set()
        assert np.array_equal(fed(only), stored[1:2])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "no such file"),
        (b"", "not a whole .npy"),
        (b"\x93NUMPY\x01\x00", "not a whole .npy"),
        (np.array([{}], object), "not a whole .npy"),
        (np.full(SHAPE, "a"), "it holds <U1"),
        (
            np.zeros((1, 3, 12, 12)),
            r"shape \[1, 3, 12, 12\], but input \"secret_image\" has \[1, 12, 12, 3\]",
        ),
        (np.zeros((0, 12, 12, 3)), "it has shape"),
        (np.full(SHAPE, 200, np.uint8), "from -128 to 127, or real values as floats"),
        (np.full(SHAPE, np.nan), "NaN"),
        ({"secret_imag": np.zeros(SHAPE), "b": 0}, 'did you mean "secret_image"'),
        ({"arr_0": np.zeros(SHAPE), "arr_1": 0}, "already has its values"),
        ({}, "no array"),
    ],
    ids=range(12),
)
def test_a_bad_input_is_named_with_its_cause(tmp_path, content, message):
    given = tmp_path / ("in.npz" if isinstance(content, dict) else "in.npy")
    if isinstance(content, bytes):
        given.write_bytes(content)
    elif isinstance(content, dict):
        np.savez(given, **content)
    elif content is not None:
        np.save(given, content)
    with pytest.raises(InputError, match=rf"net\.tflite: --input .*{given.name}: .*{message}"):
        load(write_model(tmp_path), inputs=(str(given),))


def test_a_failure_is_repeated_with_the_same_inputs(tmp_path):
    write_model(tmp_path)
    (tmp_path / "cut.tflite").write_bytes((tmp_path / "net.tflite").read_bytes()[:900])
    config = "d: {backend: reference, faults: [zero-point-ignored@ADD]}"
    done = run(tmp_path, "net.tflite", "cut.tflite", "--device", "d", "--seed", "7", config=config)
    assert (done.code, done.statuses) == (2, {"pass": 7, "fail": 2})
    assert "cut.tflite: " in done.stderr
    first = done.with_status("fail")[0]
    assert first["diagnosis"][0] == "zero-point-ignored"
    again = run(tmp_path, *first["repeat"].split()[2:])
    assert [result["message"] for result in again.results] == [first["message"]]


def test_a_flag_that_nothing_would_heed_is_refused(tmp_path):
    done = harness("list", write_spec(tmp_path / "a.mod.py"), "--input", "x.npy")
    assert (done.returncode, done.stderr.strip()) == (
        2,
        "--input is for a .tflite model or a GraphDef or an ONNX model, and no path is one",
    )
    assert harness("run", write_model(tmp_path), "--output-node", "x").returncode == 2


@needs_vectors
def test_a_real_model_tells_a_faulty_device_from_a_correct_one():
    whole = load(CORPUS / "models" / "kws_ref_model.tflite")[-1]
    assert verdict(whole, "rounding: ideal").status == "pass"
    assert verdict(whole, "faults: [zero-point-ignored@DEPTHWISE_CONV_2D]").status == "fail"


def test_a_model_whose_output_hides_everything_is_also_judged_before_its_last_layer(tmp_path):
    def flatten(model):
        last = model.subgraphs[0].nodes[-1]
        model.subgraphs[0].nodes[-1] = dataclasses.replace(
            last, options=OptionTable("SoftmaxOptions", {"Beta": 1e-3})
        )

    *_, body, whole = load(write_model(tmp_path, edit=flatten))
    assert body.name == "net_000_CONV_2D_to_006_FULLY_CONNECTED"
    assert [verdict(case, "faults: [fusion-bug]").status for case in (body, whole)] == ["fail", "pass"]


def sum_of_integers(folder):
    shape = " ".join(f"dim {{ size: {extent} }}" for extent in (2, 3, 1, 2, 4))
    (folder / "sum.pbtxt").write_text(f"""
        node {{ name: "x" op: "Placeholder" attr {{ key: "dtype" value {{ type: DT_INT32 }} }}
               attr {{ key: "shape" value {{ shape {{ {shape} }} }} }} }}
        node {{ name: "y" op: "AddV2" input: "x" input: "x" attr {{ key: "T" value {{ type: DT_INT32 }} }} }}
    """)
    return folder / "sum.pbtxt"


def test_seeded_integers_vary(tmp_path):
    (case,) = load(sum_of_integers(tmp_path))
    assert len(np.unique(fed(case))) > 10


def test_an_input_above_rank_4_is_given_in_its_own_shape(tmp_path):
    np.save(tmp_path / "x.npy", np.arange(48).reshape(2, 3, 1, 2, 4))
    (case,) = load(sum_of_integers(tmp_path), inputs=(str(tmp_path / "x.npy"),))
    assert case.outputs[0].array().ravel().tolist() == list(range(0, 96, 2))


def test_a_run_is_not_resumed_with_other_inputs(tmp_path):
    np.save(tmp_path / "x.npy", np.zeros((2, 3, 1, 2, 4), int))
    done = run(tmp_path, sum_of_integers(tmp_path).name, "--input", "x=x.npy", "--device", "reference")
    assert (done.code, harness("run", "--resume", done.folder).returncode) == (0, 0)
    np.save(tmp_path / "x.npy", np.ones((2, 3, 1, 2, 4), int))
    refused = harness("run", "--resume", done.folder)
    assert (refused.returncode, "changed: x.npy" in refused.stderr) == (2, True)


def test_a_whole_model_is_bundled_with_its_own_file(tmp_path):
    path = write_model(tmp_path, "float", edit=inserting("COS", 2))
    whole = load(path)[-1]
    files = bundle(whole, substitute_types=False)
    assert files["model.tflite"] == path.read_bytes()
    assert np.array_equal(np.load(io.BytesIO(files["input0.npy"])), fed(whole))
