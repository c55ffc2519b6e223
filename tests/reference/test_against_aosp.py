"""The reference beside AOSP's runtime, on random valid graphs of each operation.

NPU_HARNESS_SEEDS sets how many graphs each operation gets.
"""

import os

import pytest

from harness.backends import Ending
from harness.backends.nnapi import NnapiBackend
from harness.ir import OPERATION_CODES
from harness.judge import compare
from harness.reference.answers import with_reference_outputs
from tests.support import emulated
from tests.support.generators import random_case
from tests.support.graphs import entry, with_outputs

pytestmark = emulated.needs_emulated

SEEDS = range(int(os.environ.get("NPU_HARNESS_SEEDS", "40")))


@pytest.fixture(scope="module")
def aosp():
    with NnapiBackend(entry(emulated.ENTRY)) as backend:
        yield backend


@pytest.mark.parametrize("operation", [name for name in OPERATION_CODES if name != "DENSIFY"])
def test_the_reference_passes_with_aosps_answers_as_the_expected_ones(aosp, operation):
    cases = [with_reference_outputs(random_case(operation, seed)) for seed in SEEDS]
    disagreements = []
    for seed, case, outcome in zip(SEEDS, cases, aosp.run_many([c.job() for c in cases]), strict=True):
        if outcome.ending is not Ending.COMPUTED:
            disagreements.append(f"seed {seed}: {outcome.message}\n{outcome.log[-400:]}")
            continue
        ours = [output.array() for output in case.outputs]
        if problem := compare(with_outputs(case, outcome.outputs), ours).message:
            disagreements.append(f"seed {seed}: {problem}")
    assert not disagreements, f"{len(disagreements)} of {len(cases)}:\n" + "\n".join(disagreements[:10])
