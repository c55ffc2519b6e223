"""A model's own bytes on their way from a case, through its file and its job, to a backend."""

import json

import pytest
from msgspec.structs import replace

from harness.backends.base import Backend, Ending, Outcome
from harness.backends.input_sets import run_all
from harness.formats.cases import read_cases, write_cases
from harness.ir import Case, DataType, Graph, Lifetime, ModelFile, Operand, Operation, TensorType

ONE = TensorType(DataType.TENSOR_FLOAT32, (1,))
ENDS = Operand("x", ONE, Lifetime.INPUT, bytes(4)), Operand("y", ONE, Lifetime.OUTPUT, bytes(4))
FOREIGN = Case("a", (Graph(ENDS, (Operation("TFLITE:COS", (0,), (1,)),), (0,), (1,)),))
TFLITE, TOY = ModelFile("tflite", b"flat"), ModelFile("toy", b"wood")


def test_the_field_tflite_is_the_file_of_that_format():
    assert FOREIGN.with_file(TFLITE) == replace(FOREIGN, tflite=b"flat")
    assert FOREIGN.with_file(TFLITE).job().tflite == b"flat"
    assert replace(FOREIGN.with_file(TFLITE), tflite=None).file is None
    assert FOREIGN.with_file(TFLITE).with_file(TOY).job().tflite is None


@pytest.mark.parametrize(("file", "version"), [(None, 2), (TFLITE, 2), (TOY, 3)])
def test_a_case_file_keeps_the_bytes_and_their_format(tmp_path, file, version):
    write_cases([FOREIGN.with_file(file)], path := tmp_path / "a.cases.json")
    assert json.loads(path.read_text())["format_version"] == version
    assert read_cases(path)[0].job().file == file


@pytest.mark.parametrize(
    ("says", "gets"),
    [({}, []), ({"takes_tflite_files": True}, [TFLITE]), ({"model_formats": frozenset({"toy"})}, [TOY])],
)
def test_a_backend_gets_a_foreign_operation_only_in_a_format_that_it_takes(says, gets):
    received = []

    def run(_self, job):
        received.append(job.file)
        return Outcome(Ending.COMPUTED)

    backend = type("Mine", (Backend,), {"__init__": lambda _: None, "open": None, "run": run, **says})()
    outcomes = list(run_all(backend, [FOREIGN.with_file(file).job() for file in (None, TFLITE, TOY)]))
    assert received == gets
    assert sum(each.ending is Ending.INEXPRESSIBLE for each in outcomes) == 3 - len(gets)
