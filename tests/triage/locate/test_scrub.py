import numpy as np

from harness.ir.signature import I32
from harness.reference.answers import with_reference_outputs
from harness.triage.locate.scrub import scrubbed
from tests.support.graphs import constant, result, single, tensor


def test_a_table_of_integers_is_replaced_and_its_indices_stay_in_range():
    table, indices = np.arange(1000, 1040), np.arange(40)[::-1]
    case = with_reference_outputs(
        single("GATHER", [constant(I32, table), 0, tensor(I32, indices)], result(I32))
    )
    new_table, axis, new_indices, output = (x.array() for x in scrubbed(case, 0, 1).graphs[0].operands)
    assert (axis, np.mean(new_table == table) < 0.2, np.mean(new_indices == indices) < 0.2) == (0, True, True)
    assert np.array_equal(output, new_table[new_indices])
