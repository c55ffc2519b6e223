import numpy as np
import pytest

from harness.backends.nnapi.modes import obstacle
from harness.backends.nnapi.widening import widened
from harness.ir.signature import F32
from harness.reference import Interpreter
from harness.reference.answers import with_reference_outputs
from tests.reference.test_weights import layer
from tests.support.graphs import general


def case_of(operation, form):
    return with_reference_outputs(general(layer(operation, F32, form)[0]))


@pytest.mark.parametrize("operation", ["CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED"])
@pytest.mark.parametrize("form", ["w8", "w8-per-channel"])
def test_8_bit_weights_become_floats_that_nnapi_takes(operation, form):
    case = case_of(operation, form)
    job = widened(case.job())
    assert obstacle(case.job(), 30, 30) and obstacle(job, 30, 30) is None
    np.testing.assert_array_equal(Interpreter().run(job)[0].values, case.outputs[0].array())


@pytest.mark.parametrize("form", ["w4", "w4-blocks"])
def test_4_bit_weights_stay_and_are_refused(form):
    job = case_of("FULLY_CONNECTED", form).job()
    assert widened(job) is None and obstacle(job, 30, 30).startswith("NNAPI has no TENSOR_QUANT4")


def test_a_graph_that_is_invalid_in_nnapis_dialect_stays_invalid():
    assert widened(layer("CONV_2D", F32, "w8")[0].job()) is None
