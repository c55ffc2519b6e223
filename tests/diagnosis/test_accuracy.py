"""A quick form of the measurement in `docs/validation.md`."""

import random
from functools import cache

import pytest

from harness import api, bundled
from harness.faults import KINDS
from harness.judge import Status
from harness.reference.answers import with_reference_outputs
from tests.diagnosis.accuracy import DAMAGE, damaged, firsts, random_graph, with_fault
from tests.support.generators import random_case

SPECS = ("matrices", "pairs", "pools", "resize")


@cache
def cases():
    alone = ("CONV_2D", "DEPTHWISE_CONV_2D", "DEQUANTIZE", "MAXIMUM")
    return [
        *api.load(*(bundled.SPECS / f"{name}.mod.py" for name in SPECS)),
        *(with_reference_outputs(random_case(operation, seed)) for operation in alone for seed in range(6)),
        *map(random_graph, range(20)),
    ]


@pytest.mark.parametrize("name", KINDS)
def test_the_true_fault_comes_first(name):
    results = []
    for result in with_fault(name, random.Random(0).sample(cases(), len(cases())), limited=True):
        results.append(result)
        if sum(each.status is Status.FAIL for each in results) == 10:
            break
    named = firsts(results)
    assert named[name] >= 0.9 * named.total() > 0


@pytest.mark.parametrize("how", DAMAGE)
def test_other_damage_gets_no_name(how):
    results = damaged(how, cases()[:: len(cases()) // 30])
    assert firsts(results).keys() == {None}
    assert all("no known fault fits" in result.pattern for result in results if result.status is Status.FAIL)
