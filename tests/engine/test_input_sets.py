import pickle

import numpy as np
import pytest
from msgspec.structs import replace

from harness import api
from harness.formats.cases import read_cases, write_cases
from harness.ir import InputSet, InvalidGraph
from harness.ir.signature import F32
from harness.ir.validate import check_case
from tests.support.cli import run
from tests.support.graphs import expected, single, tensor


def absolute(given, answer):
    return single("ABS", [tensor(F32, [given])], expected(F32, [answer]))


RIGHT = absolute(-1, 1).followed_by([absolute(-2, 2), absolute(-1, 1)])
WRONG = absolute(-1, 1).followed_by([absolute(-2, 77.25), absolute(-1, 1)])


def test_sets_survive_a_case_file_and_a_job_holds_only_their_inputs(tmp_path):
    write_cases([WRONG], tmp_path / "a.cases.json")
    assert read_cases(tmp_path / "a.cases.json") == [WRONG]
    assert np.float32(77.25).tobytes() not in pickle.dumps(WRONG.job())


@pytest.mark.parametrize("device", ["reference", "tflite"])
def test_every_set_is_run_and_judged(device):
    with api.open_device(device) as opened:
        assert opened.check(RIGHT).status == "pass"
        assert opened.check(WRONG).message.startswith(
            'input set 2 of 3: output "op1" has 1 of 1 elements wrong'
        )


def test_the_failing_sets_tensors_are_kept(tmp_path):
    write_cases([WRONG], tmp_path / "a.cases.json")
    done = run(tmp_path, "a.cases.json", "--device", "reference")
    kept = done.folder / done.results[0]["artifacts"]
    assert [np.load(kept / f"{name}_0.npy").item() for name in ("actual", "expected")] == [2, 77.25]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (InputSet((), (bytes(4),)), "has 0 buffers for 1"),
        (InputSet((bytes(8),), (bytes(4),)), "another size"),
    ],
)
def test_a_set_must_fit_the_graph(given, message):
    with pytest.raises(InvalidGraph, match=message):
        check_case(replace(RIGHT, more_sets=(given,)))
