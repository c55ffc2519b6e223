"""A layer is the file's own operator, in the forms that today's converters write."""

import json

import flatbuffers
import numpy as np
import pytest

from harness import api
from harness.errors import InputError
from harness.formats.cases import read_cases, write_cases
from harness.formats.tflite.flatbuffer import schema
from harness.formats.tflite.model import CUSTOM
from harness.formats.tflite.parser import parse
from harness.ir.signature import BOOL8, F16, F32, I8, I16, I32, PER_CHANNEL
from harness.models.cases import model_cases
from harness.models.options import ModelOptions
from tests.support.cli import harness, run
from tests.support.corpus import CORPUS, needs_vectors
from tests.support.tflite_files import File

S = schema()


def load(tmp_path, content, **options):
    (path := tmp_path / "net.tflite").write_bytes(content)
    return model_cases(path, ModelOptions(**options), lambda: None)


def statuses(cases, name):
    with api.open_device(name) as device:
        return [device.check(case).status for case in cases]


def edited(content, edit):
    model, out = S.ModelT.InitFromPackedBuf(content, 0), flatbuffers.Builder()
    edit(model)
    out.Finish(model.Pack(out), file_identifier=b"TFL3")
    return bytes(out.Output())


def leaky():
    f = File()
    x = f.input(I8, (1, 2, 3, 2, 4), 0.1, -3)
    y = f.op("LEAKY_RELU", [x], f.tensor(I8, (1, 2, 3, 2, 4), 0.05, 5), "LeakyReluOptions", Alpha=0.1)
    f.op("LOGISTIC", [y], f.tensor(I8, (1, 2, 3, 2, 4), 1 / 256, -128))
    return f.content


def dense(x, weights, out, bias=None):
    """Each argument is a function of the file."""
    f = File()
    f.op("FULLY_CONNECTED", [x(f), weights(f), bias and bias(f)], out(f), "FullyConnectedOptions")
    return f.content


def per_channel(f):
    return f.weights(PER_CHANNEL, (4, 64), axis=0, scales=(0.01, 0.02, 0.005, 0.01))


def sixteen_by_eight():
    def bias(f):
        return f.constant(I32, [1 << 20, -5000, 0, 77], 1e-6, element="INT64")

    return dense(
        lambda f: f.input(I16, (3, 64), 1e-4), per_channel, lambda f: f.tensor(I16, (3, 4), 2e-3), bias
    )


def dynamic_range():
    return dense(lambda f: f.input(F32, (3, 64)), per_channel, lambda f: f.tensor(F32, (3, 4)))


def four_bits(model):
    weights = next(each for each in model.subgraphs[0].tensors if each.buffer)
    weights.type = S.TensorType.INT4
    model.buffers[weights.buffer].data = model.buffers[weights.buffer].data[::2].copy()
    return weights


def in_blocks(model):
    weights, tensors = four_bits(model), model.subgraphs[0].tensors
    scales = np.float16([0.01, 0.3, 0.02, 0.1, 0.2, 0.05, 0.07, 0.5])
    model.buffers.append(S.BufferT(data=scales.view("u1")))
    tensors.append(S.TensorT([4, 2], S.TensorType.FLOAT16, len(model.buffers) - 1, b"scales"))
    details = S.BlockwiseQuantizationT(scales=len(tensors) - 1, zeroPoints=-1, blockSize=32)
    kind = S.QuantizationDetails.BlockwiseQuantization
    weights.quantization = S.QuantizationParametersT(detailsType=kind, details=details)


FORMS = {
    "int16-w8-per-channel": sixteen_by_eight,
    "float32-w8-per-channel": dynamic_range,
    "float32-w4-per-channel": lambda: edited(dynamic_range(), four_bits),
    "float32-w4-blocks": lambda: edited(dynamic_range(), in_blocks),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_layer_keeps_its_types_and_is_named_by_them(tmp_path, form):
    layer, _ = load(tmp_path, content := FORMS[form]())
    alone, whole = parse(layer.tflite), parse(content)
    assert [(alone.slots[i].element, alone.slots[i].type) for i in alone.nodes[0].inputs[:2]] == [
        (whole.slots[i].element, whole.slots[i].type) for i in whole.nodes[0].inputs[:2]
    ]
    done = run(tmp_path, "net.tflite", "--device", "reference,tflite")
    assert {(each["status"], each["type"], each.get("oracle")) for each in done.results} == {
        ("pass", form, None)
    }
    halved = [output.array() // 2 if "int16" in form else output.array() / 2 for output in layer.outputs]
    assert not api.compare(layer, halved).passed


def test_a_delegate_gets_the_operator_itself_and_others_a_translation(tmp_path):
    first, second, _ = load(tmp_path, leaky())
    (node,) = parse(first.tflite).nodes
    assert (node.operator, node.options.fields) == ("LEAKY_RELU", {"Alpha": np.float32(0.1)})
    assert parse(second.tflite).slots[0].type.shape == (1, 2, 3, 2, 4)
    done = run(tmp_path, "net.tflite", "-k", "000", "--device", "reference,xnnpack")
    assert {r["device"]: (r["status"], r["operations"], r.get("translated")) for r in done.results} == {
        "reference": ("pass", ["LEAKY_RELU"], True),
        "xnnpack": ("pass", ["LEAKY_RELU"], None),
    }
    assert "translated" in done.stdout


def test_a_layer_holds_its_own_weights_alone_with_what_unpacks_them(tmp_path):
    f = File()
    x = f.input(F32, (1, 256))
    for _ in range(4):
        weights = f.op("DEQUANTIZE", [f.weights(F16, (256, 256))], f.tensor(F32, (256, 256)))
        x = f.op("FULLY_CONNECTED", [x, weights, None], f.tensor(F32, (1, 256)), "FullyConnectedOptions")
    layer, *_ = cases = load(tmp_path, f.content)
    assert [node.operator for node in parse(layer.tflite).nodes] == ["DEQUANTIZE", "FULLY_CONNECTED"]
    assert len(layer.tflite) < len(f.content) / 3
    assert set(statuses(cases, "xnnpack")) == {"pass"}


def test_an_export_feeds_the_files_own_scalars_and_int64(tmp_path):
    f = File()
    x, at = f.input(F32, (5, 2)), f.input(I32, (), element="INT64")
    f.op("GATHER", [x, at], f.tensor(F32, (2,)), "GatherOptions")
    load(tmp_path, f.content)
    assert harness("export", "net.tflite", "--format", "tflite", "--out", "out", cwd=tmp_path).returncode == 0
    fed = np.load(tmp_path / "out/net/net_000_GATHER/input1.npy")
    assert (fed.dtype, fed.shape) == (np.int64, ())


def test_an_operator_that_the_reference_lacks_is_answered_by_the_formats_kernels(tmp_path):
    f = File()
    y, x = f.input(F32, (2, 3)), f.input(F32, (2, 3))
    f.op("Mish", [f.op("ATAN2", [y, x], f.tensor(F32, (2, 3)))], f.tensor(F32, (2, 3)), CUSTOM)
    layer, *_ = cases = load(tmp_path, f.content)
    fed = [layer.graphs[0].operands[i].array() for i in layer.graphs[0].inputs]
    np.testing.assert_allclose(layer.outputs[0].array(), np.arctan2(*fed), rtol=1e-6)
    write_cases(cases, tmp_path / "a.cases.json")
    assert read_cases(tmp_path / "a.cases.json") == cases
    atan2, mish, whole = run(tmp_path, "net.tflite", "--device", "tflite", "-j", 1).results
    assert (atan2["status"], atan2["oracle"]) == ("pass", "TFLite's reference kernels")
    for result in (mish, whole):
        assert result["status"] == "unsupported" and "not tested: layer 1" in result["message"]


def attention():
    """A mask of 0s leaves SOFTMAX nothing but minus infinity."""
    f = File()
    x, ids, mask = f.input(F32, (8, 8)), f.input(I32, (8,)), f.input(I32, (1, 8))
    rows = f.op("GATHER", [x, ids], f.tensor(F32, (8, 8)), "GatherOptions")
    seen = f.op("CAST", [mask], f.tensor(BOOL8, (1, 8)))
    bias = f.op("SELECT_V2", [seen, f.constant(F32, 0), f.constant(F32, -np.inf)], f.tensor(F32, (1, 8)))
    scores = f.op("ADD", [rows, bias], f.tensor(F32, (8, 8)), "AddOptions")
    f.op("SOFTMAX", [scores], f.tensor(F32, (8, 8)), "SoftmaxOptions", Beta=1.0)
    return f.content


def test_a_mask_of_minus_infinity_raises_no_false_alarm(tmp_path):
    cases = load(tmp_path, attention())
    add = cases[3]
    expected = add.outputs[0].array()
    assert np.isinf(expected).any()
    assert not any(np.isnan(y.array()).any() for case in cases for s in case.each_set() for y in s.outputs)
    assert set(statuses(cases, "tflite")) == {"pass"}  # which clamps it to the least float
    for masked in (-1e4, np.inf, np.finfo("f4").max, np.nan):
        assert not api.compare(add, [np.where(np.isinf(expected), np.float32(masked), expected)]).passed


def test_seeds_avoid_a_nan_after_an_operator_whose_domain_is_unknown(tmp_path):
    f = File()
    y, x = f.input(F32, (2, 3)), f.input(F32, (2, 3))
    f.op("SQRT", [f.op("ATAN2", [y, x], f.tensor(F32, (2, 3)))], f.tensor(F32, (2, 3)))
    sets = load(tmp_path, f.content)[-1].each_set()
    assert len(sets) == 4 and not any(np.isnan(each.outputs[0].array()).any() for each in sets)


def test_a_bias_that_overflows_is_the_models_fault(tmp_path):
    f = File()
    weights = f.weights(PER_CHANNEL, (2, 1, 1, 8), axis=0, scales=(0.01, 1e-9))
    operands = [f.input(I8, (1, 4, 4, 8), 0.1, 0), weights, f.constant(I32, [5, -(1 << 31)])]
    f.op("CONV_2D", operands, f.tensor(I8, (1, 4, 4, 2), 0.05, 0), "Conv2DOptions", StrideW=1, StrideH=1)
    load(tmp_path, f.content)
    done = run(tmp_path, "net.tflite", "-k", "000", "--device", "tflite")
    (result,) = done.results
    assert done.code == 2 and result["message"].startswith("the model is at fault, and not the device")
    assert "bias of -2,147,483,648 in output channel 1" in result["broken_rule"]


def test_a_divisor_that_was_rounded_to_zero_is_the_models_fault(tmp_path):
    f = File()
    operands = [f.input(I8, (2,), 0.1, 0), f.constant(I8, [-128, 5], 20.0, -128)]
    f.op("DIV", operands, f.tensor(I8, (2,), 0.1, 0), "DivOptions")
    load(tmp_path, f.content)
    (result,) = run(tmp_path, "net.tflite", "-k", "000", "--device", "tflite").results
    assert "rounded a divisor of DIV to 0" in result["broken_rule"] and result["type"] == "int8"


def test_a_scale_that_vanished_in_calibration_is_the_models_fault(tmp_path):
    f = File()
    f.op("MEAN", [f.input(I16, (64, 32), 1e-4), [1]], f.tensor(I16, (64,), 1e-13), "ReducerOptions")
    load(tmp_path, f.content)
    (result,) = run(tmp_path, "net.tflite", "-k", "000", "--device", "tflite").results
    assert "scale of 1e-13 is so small" in result["broken_rule"]


def test_a_nan_that_no_seed_avoids_is_never_expected_and_spares_later_layers(tmp_path):
    f = File()
    y = f.op("MUL", [f.input(F32, (2,)), f.constant(F32, [np.nan, 1])], f.tensor(F32, (2,)), "MulOptions")
    f.op("RELU", [y], f.tensor(F32, (2,)))
    load(tmp_path, f.content)
    mul, relu, whole = run(tmp_path, "net.tflite", "--device", "tflite", "-j", 1).results
    assert relu["status"] == "pass" and not relu.get("compared_nothing")
    for result in (mul, whole):
        assert result["status"] == "unsupported" and "not tested: layer 0 gives NaN" in result["message"]


def two_subgraphs(edit):
    """The first negates [2, 3], and the second is ABS and then EXP of [4]."""

    def add_second(model):
        first, codes = model.subgraphs[0], model.operatorCodes
        first.tensors[0].name = b"prefill_x"
        codes += [
            S.OperatorCodeT(code, builtinCode=code) for code in (S.BuiltinOperator.ABS, S.BuiltinOperator.EXP)
        ]
        tensors = [S.TensorT([4], name=name) for name in (b"decode_x", b"between", b"out")]
        model.subgraphs.append(
            S.SubGraphT(tensors, [0], [2], [S.OperatorT(1, [0], [1]), S.OperatorT(2, [1], [2])])
        )
        edit(model)

    f = File()
    f.op("NEG", [f.input(F32, (2, 3))], f.tensor(F32, (2, 3)))
    return edited(f.content, add_second)


def with_signatures(model):
    model.signatureDefs = [
        S.SignatureDefT([S.TensorMapT(b"x", 0)], [S.TensorMapT(b"y", last)], name, subgraph)
        for name, subgraph, last in ((b"decode", 1, 2), (b"prefill", 0, 1))
    ]


FIRST, SECOND = ["net_000_NEG", "net_whole"], ["net_decode_000_ABS", "net_decode_001_EXP", "net_decode_whole"]


def test_every_signature_is_tested_or_the_one_that_is_named(tmp_path):
    cases = load(tmp_path, two_subgraphs(with_signatures))
    assert [case.name for case in cases] == FIRST + SECOND
    assert set(statuses(cases, "tflite")) == {"pass"}
    for name, names in (("prefill", FIRST), ("decode", SECOND)):
        assert [
            r["case"] for r in run(tmp_path, "net.tflite", "--signature", name, "--device", "tflite").results
        ] == names
    done = harness("list", "net.tflite", "--signature", "decod", cwd=tmp_path)
    assert done.returncode == 2 and 'no signature "decod"; did you mean "decode"?' in done.stderr
    done = harness("locate", "net.tflite", "--device", "tflite", "--out", "located", cwd=tmp_path)
    assert done.returncode == 0 and '"prefill"; --signature names another: decode' in done.stderr


def test_an_input_goes_to_the_signatures_that_it_fits(tmp_path, capsys):
    np.savez(tmp_path / "in.npz", x=np.float32([1, 2, 3, 4]))
    cases = load(tmp_path, content := two_subgraphs(with_signatures), inputs=(str(tmp_path / "in.npz"),))
    assert cases[2].outputs[0].array().tolist() == [1, 2, 3, 4]
    assert 'signature "prefill" has seeded inputs' in capsys.readouterr().err
    np.savez(tmp_path / "in.npz", x=np.zeros(5))
    with pytest.raises(InputError, match=r"it has shape \[5\]"):
        load(tmp_path, content, inputs=(str(tmp_path / "in.npz"),))


def composite(subgraph):
    def edit(model):
        code = S.BuiltinOperator.STABLEHLO_COMPOSITE
        model.operatorCodes[0] = S.OperatorCodeT(127, builtinCode=code)
        for tensor in model.subgraphs[0].tensors:
            tensor.shape = [4]
        operator = model.subgraphs[0].operators[0]
        operator.builtinOptions2Type = S.BuiltinOptions2.StableHLOCompositeOptions
        operator.builtinOptions2 = S.StableHLOCompositeOptionsT(b"test.exp_of_abs", subgraph, [0])

    return two_subgraphs(edit)


def test_a_composite_is_one_layer_that_its_decomposition_answers(tmp_path):
    layer, _ = cases = load(tmp_path, composite(1))
    assert (layer.name, layer.oracle) == ("net_000_STABLEHLO_COMPOSITE", "")
    assert [node.operator for node in parse(layer.tflite).nodes] == ["STABLEHLO_COMPOSITE"]
    np.testing.assert_allclose(
        layer.outputs[0].array(), np.exp(abs(layer.graphs[0].operands[0].array())), 1e-6
    )
    assert statuses(cases, "tflite") == statuses(cases, "reference") == ["pass", "pass"]


@pytest.mark.parametrize(("subgraph", "message"), [(0, "its own decomposition"), (7, "no subgraph 7")])
def test_a_composite_with_no_decomposition_is_refused(tmp_path, subgraph, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, composite(subgraph))


def pool(reshaped=False):
    def open_rows(model):
        model.subgraphs[0].tensors[0].shapeSignature = [-1, -1, 4, 1]

    f = File()
    options = {"FilterWidth": 2, "FilterHeight": 2, "StrideW": 2, "StrideH": 2}
    y = f.op(
        "MAX_POOL_2D", [f.input(F32, (1, 2, 4, 1))], f.tensor(F32, (1, 1, 2, 1)), "Pool2DOptions", **options
    )
    f.op("RESHAPE", [y, [2]], f.tensor(F32, (2,))) if reshaped else f.op(
        "ABS", [y], f.tensor(F32, (1, 1, 2, 1))
    )
    return edited(f.content, open_rows)


def test_an_inputs_shape_comes_from_the_flag_or_from_its_values(tmp_path):
    np.save(tmp_path / "x.npy", np.ones((3, 8, 4, 1), np.float32))
    resized = load(tmp_path, pool(), shapes=(("", (2, 6, 8, 1)),))
    followed = load(tmp_path, pool(), inputs=(str(tmp_path / "x.npy"),))
    assert {case.outputs[0].type.shape for case in resized} == {(2, 3, 4, 1)}
    assert {case.outputs[0].type.shape for case in followed} == {(1, 4, 2, 1)}
    assert len(followed[-1].each_set()) == 3
    assert set(statuses(resized + followed, "tflite") + statuses(resized + followed, "xnnpack")) == {"pass"}


@pytest.mark.parametrize(
    ("content", "shape", "message"),
    [
        (pool, ("", (6, 8)), r'--input-shape 6,8: input "t0" has the shape \[\?, \?, \?, \?\]'),
        (pool, ("t9", (1, 6, 8, 1)), 'no input "t9"'),
        (lambda: pool(reshaped=True), ("", (1, 6, 8, 1)), "cannot take that shape: operator 1"),
    ],
)
def test_a_shape_that_the_model_cannot_take_is_refused(tmp_path, content, shape, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, content(), shapes=(shape,))


@needs_vectors
def test_each_layer_of_todays_converters_passes(tmp_path):
    names = ("decoder_16x8", "decoder_int4b32", "decoder_composite_f32", "bert_infmask_f32", "encoder_int8")
    done = run(
        tmp_path, *(CORPUS / f"modern-models/{name}.tflite" for name in names), "--device", "reference,tflite"
    )
    assert set(done.statuses) == {"pass"}, json.dumps([r for r in done.results if r["status"] != "pass"][:5])
