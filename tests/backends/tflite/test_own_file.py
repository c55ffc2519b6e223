"""A job that brings its own `.tflite` file, and one operator of a file on its own."""

import importlib.util
from types import SimpleNamespace

import flatbuffers
import numpy as np
import pytest

from harness.backends import Ending
from harness.backends.input_sets import run_all
from harness.backends.registry import create_backend
from harness.backends.tflite.single import run_operator
from harness.formats.tflite import writer
from harness.formats.tflite.model import CUSTOM
from harness.formats.tflite.reader import read_network
from harness.ir import Job
from harness.ir.signature import F32, I32
from tests.support import tflite as cases
from tests.support.graphs import entry
from tests.support.tflite import c_library, external_delegate
from tests.support.tflite_files import File, inputs_for, on_reference, whole_graph
from tests.support.tflite_forms import built

X = np.array([[1, -2, 3]], np.float32)


def opened(kind):
    if kind == "litert":
        if not importlib.util.find_spec("ai_edge_litert"):
            pytest.skip("it needs the package ai-edge-litert")
        return create_backend(entry("{backend: litert, accelerator: cpu}"))
    keys = f", library: {c_library()}" if "library" in kind else ""
    keys += f", delegate: {external_delegate()}" if "delegate" in kind else ""
    return create_backend(entry(f"{{backend: tflite{keys}}}"))


@pytest.fixture(scope="module", params=["package", "library"])
def cpu(request):
    with opened(request.param) as backend:
        yield backend


@pytest.fixture(scope="module", params=["package delegate", "library delegate", "litert"])
def delegated(request):
    with opened(request.param) as backend:
        yield backend


def outcome(backend, file, *input_sets):
    graph = whole_graph(read_network(file.content), input_sets[0])
    more = tuple(tuple(x.tobytes() for x in each) for each in input_sets[1:])
    room = tuple(graph.operands[i].type.nbytes for i in graph.outputs)
    (only,) = run_all(backend, [Job((graph,), room, more_inputs=more, tflite=file.content)])
    return only


def doubling(*operators):
    """ADDs, which every delegate here takes, around each of these operators."""
    f = File()
    x = f.input(F32, X.shape)
    for operator in (*operators, None):
        x = f.op("ADD", [x, x], f.tensor(F32, X.shape), "AddOptions")
        x = (
            f.op(operator, [x], f.tensor(F32, X.shape), "" if operator.isupper() else CUSTOM)
            if operator
            else x
        )
    return f


def test_the_file_runs_although_the_graph_has_a_foreign_operation(cpu):
    done = outcome(cpu, doubling("COS"), [X], [X + 1])
    np.testing.assert_allclose(done.outputs[0], 2 * np.cos(2 * X), rtol=1e-5)
    np.testing.assert_allclose(done.more_outputs[0][0], 2 * np.cos(2 * X + 2), rtol=1e-5)


def test_ends_have_the_forms_that_the_graph_declares(cpu):
    f = File()
    x, axis = f.input(F32, (3,)), f.constant(I32, 0)
    best = f.op("ARG_MAX", [x, axis], f.tensor(I32, element="INT64"), "ArgMaxOptions", OutputType=4)
    f.op("ADD", [best, f.input(I32, element="INT64")], f.tensor(I32, element="INT64"), "AddOptions")
    (output,) = outcome(cpu, f, [X[0], np.array([-5], np.int32)]).outputs
    assert (output.dtype, output.tolist()) == (np.int32, [-3])


def test_each_input_set_starts_from_a_fresh_state(cpu):
    file, _ = built("sequence_lstm")
    inputs = inputs_for(network := read_network(file.content))
    done = outcome(cpu, file, inputs, inputs)
    for outputs in (done.outputs, *done.more_outputs):
        np.testing.assert_allclose(outputs[0], on_reference(network, inputs)[0], atol=1e-5)


def test_slots_without_a_detection_are_zero(cpu):
    file, _ = built("detection_without_a_background")
    file.graph.nodes[-1].options.fields["nms_score_threshold"] = 0.87
    inputs = inputs_for(network := read_network(file.content))
    wanted = on_reference(network, inputs)
    assert wanted[-1].tolist() == [1]
    for actual, expected in zip(outcome(cpu, file, inputs).outputs, wanted, strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-5)


def test_a_delegate_that_takes_the_whole_file_computes_it(delegated):
    done = outcome(delegated, doubling(), [X], [-X])
    assert [done.outputs[0].tolist(), done.more_outputs[0][0].tolist()] == [[[2, -4, 6]], [[-2, 4, -6]]]


def test_what_a_delegate_leaves_is_named_with_its_index(delegated):
    done = outcome(delegated, doubling("SIGN", "SIGN"), [X])
    assert done.ending is Ending.FALLBACK
    assert done.message.startswith("the delegate leaves SIGN (float32) at indexes 1, 3 to the CPU")


def assert_lacks_mish(backend):
    done = outcome(backend, doubling("Mish"), [X])
    assert done.ending is Ending.INEXPRESSIBLE
    assert "lacks the custom operator Mish (float32) at index 1" in done.message


def test_a_custom_operator_is_unsupported_by_name(cpu):
    assert_lacks_mish(cpu)


def test_a_custom_operator_is_unsupported_by_name_beside_a_delegate(delegated):
    assert_lacks_mish(delegated)


def test_a_model_is_serialised_once_for_each_input_set(monkeypatch):
    case, serialize, calls = cases.add(), writer.serialize, []
    monkeypatch.setattr(writer, "serialize", lambda model: calls.append(model) or serialize(model))
    with opened("package") as backend:
        monkeypatch.setattr("harness.backends.tflite.runtime.serialize", writer.serialize)
        assert backend.run(case.followed_by([case]).job()).ending is Ending.COMPUTED
    assert len(calls) == 2


def test_operators_run_alone_and_pass_on_types_that_the_ir_lacks():
    f = File()
    length = f.op("SHAPE", [f.input(F32, (1, 4))], f.tensor(I32, (2,)), "ShapeOptions", OutType=2)
    spectrum = f.op("RFFT2D", [f.graph.inputs[0], length], f.tensor(F32, (1, 3), element="COMPLEX64"))
    f.op("COMPLEX_ABS", [spectrum], f.tensor(F32, (1, 3)))
    network, values = read_network(f.content), [np.array([[1, 2, 0, -4]], np.float32)]
    wanted = np.abs(np.fft.rfft(values[0]))
    for layer in network.layers:
        values = run_operator(f.content, network, layer, values)
    np.testing.assert_allclose(values[0], wanted, rtol=1e-6)


def test_an_unknown_operator_does_not_run_alone_but_its_neighbours_do():
    content = doubling("Mish").content
    network = read_network(content)
    before, custom, after = (run_operator(content, network, layer, [X]) for layer in network.layers)
    assert custom is None
    assert before[0].tolist() == after[0].tolist() == [[2, -4, 6]]


def test_an_open_batch_runs_as_one(delegated):
    schema = pytest.importorskip("ai_edge_litert.schema_py_generated")
    model, builder = schema.ModelT.InitFromPackedBuf(doubling().content), flatbuffers.Builder()
    for tensor in model.subgraphs[0].tensors:
        tensor.shapeSignature = [-1, 3]
    builder.Finish(model.Pack(builder), b"TFL3")
    done = outcome(delegated, SimpleNamespace(content=bytes(builder.Output())), [X])
    assert done.ending is Ending.COMPUTED, done.message
    np.testing.assert_array_equal(done.outputs[0], 2 * X)
