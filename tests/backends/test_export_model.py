"""`export_model(job, "tflite")`, as a backend of another package would call it."""

import numpy as np
import pytest
from msgspec.structs import replace

from harness.backends import Unwritable, export_model
from harness.errors import ConfigError
from harness.formats.tflite.parser import parse
from harness.formats.tflite.reader import read_network
from harness.ir import Job
from harness.ir.signature import F16, F32, I32
from tests.support.graphs import result, single, tensor
from tests.support.tflite_files import File, on_tflite, whole_graph


def add(kind=F32):
    return single("ADD", [tensor(kind, [1, 2]), tensor(kind, [10, 20]), 0], result(kind, [2]))


def test_the_model_computes_the_job_from_its_inputs():
    model = export_model(add().job(), "tflite")
    assert {name: x.tolist() for name, x in model.inputs.items()} == {"op0": [1, 2], "op1": [10, 20]}
    assert [y.tolist() for y in on_tflite(model.content, list(model.inputs.values()))] == [[11, 22]]


def test_float16_stays_float16():
    model = export_model(add(F16).job(), "tflite")
    assert ({slot.element for slot in parse(model.content).slots}, model.helper_operations) == (
        {"FLOAT16"},
        (),
    )


def test_operands_of_one_name_become_tensors_of_several():
    (graph,) = add().graphs
    graph = replace(graph, operands=tuple(replace(x, name="x") for x in graph.operands))
    model = export_model(Job((graph,), (8,)), "tflite")
    assert [slot.name for slot in parse(model.content).slots] == ["x", "x_2", "x_3"]
    assert list(model.inputs) == ["x", "x_2"]


def test_a_users_file_is_unchanged_and_its_outputs_become_the_jobs():
    f = File()
    f.op("ARG_MAX", [f.input(F32, (3,)), [0]], f.tensor(I32, element="INT64"), "ArgMaxOptions", OutputType=4)
    graph = whole_graph(read_network(f.content), [np.array([1, 7, 2], np.float32)])
    model = export_model(Job((graph,), (4,), tflite=f.content), "tflite")
    assert model.content == f.content
    (index,) = model.as_declared([np.array(1, np.int64)])
    assert (index.dtype, index.tolist()) == (I32.dtype, [1])


def test_what_cannot_be_written_says_whose_limit_that_is():
    invalid = single("ADD", [tensor(F32, [1, 2]), tensor(F32, [1, 2, 3]), 0], result(F32, [2]))
    with pytest.raises(Unwritable) as raised:
        export_model(invalid.job(), "tflite")
    assert raised.value.reason.startswith("a limit of the harness's converter")
    with pytest.raises(ConfigError, match='did you mean "tflite"'):
        export_model(add().job(), "tflit")
