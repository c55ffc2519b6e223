"""`harness faults` tells the truth: each pair that it lists can fail under `strict`, and no other can."""

import contextlib
from functools import cache

import numpy as np
import pytest

from harness import api
from harness.bundled import SPECS
from harness.faults import KINDS
from harness.faults.reach import EVERY
from harness.faults.scheduling import FUSED_PAIRS
from harness.ir import DataType, InvalidGraph
from harness.ir.signature import F32, I32, U8, U16
from harness.judge import compare
from harness.reference.answers import with_reference_outputs
from tests.support.faults import chain, deep_cases, faulty, large_cases, shuffled_again, with_inputs
from tests.support.generators import Draw, random_case
from tests.support.graphs import constant, result, single, tensor

SEEDS = range(120)


@cache
def generated(operation, seed):
    return with_reference_outputs(random_case(operation, seed))


def caught(case, fault):
    sets = zip(case.each_set(), faulty(case, fault), strict=True)
    return not all(compare(each, outputs, "strict").passed for each, outputs in sets)


def floats(change):
    return lambda case: with_inputs(case, lambda x, declared: change(x) if declared.kind is F32 else x)


def fine_cases(operation):
    """Those whose generators never give values that float16 would spoil enough."""
    if operation == "QUANTIZE":
        yield with_reference_outputs(single(operation, [tensor(F32, [1e5])], result(U8, (), 1e3)))
    if operation == "SIGN":
        yield with_reference_outputs(single(operation, [tensor(F32, [1e-9])], result(F32)))
    if operation == "LSH_PROJECTION":
        inputs = [tensor(F32, [range(1, 17)]), tensor(I32, [1]), tensor(F32, [1e-9]), 2]
        yield with_reference_outputs(single(operation, inputs, result(I32)))


def saturating_cases(operation):
    """Those whose drawn results seldom reach the end of their range."""
    x, out = tensor(U8, np.full((1, 2, 2, 1), 200), 1.0), result(U8, (), 1 / 256)
    region = [tensor(U16, [[0, 0, 8, 8]], 0.125), tensor(I32, [0]), 1, 1, 1.0, 1.0, 1, 1, False]
    if inputs := {"LOGISTIC": [x], "ROI_ALIGN": [x, *region]}.get(operation):
        yield with_reference_outputs(single(operation, inputs, out))


def filling_cases(operation):
    if operation == "FILL":
        yield counted_again(
            with_reference_outputs(
                single(operation, [constant(I32, [2]), tensor(DataType.INT32, 1)], result(I32))
            )
        )


def counted_again(case):
    return case.followed_by([with_inputs(case, lambda x, _: x + 1)])


def witnesses(name, operation):
    if name == "fusion-bug":
        yield from (chain(Draw(0), pair) for pair in sorted(FUSED_PAIRS) if operation in pair)
        return
    special = {
        "requantize-truncates": large_cases,
        "narrow-accumulator": deep_cases,
        "stale-output": filling_cases,
        "hidden-fp16": fine_cases,
        "wraps-instead-of-saturating": saturating_cases,
    }
    yield from special[name](operation) if name in special else ()
    changes = {
        "hidden-fp16": [floats(lambda x: x), floats(lambda x: 1 + x * 1e-5)],
        "stale-output": [shuffled_again, counted_again],
    }.get(name, [lambda case: case])
    for seed in SEEDS:
        for change in changes:
            with contextlib.suppress(InvalidGraph):
                yield change(generated(operation, seed))
    # The generator keeps to NNAPI's types.
    yield from api.load(SPECS / "eight_bits.mod.py", select=operation)


@pytest.mark.parametrize("name", KINDS)
def test_every_listed_operation_can_fail_under_strict(name):
    def shown(operation):
        return any(caught(case, f"{name}@{operation}") for case in witnesses(name, operation))

    assert [operation for operation in sorted(KINDS[name].operations) if not shown(operation)] == []


@pytest.mark.parametrize("name", KINDS)
def test_no_other_operation_changes(name):
    # IF and WHILE change with the operations that they hold.
    for operation in sorted(EVERY - KINDS[name].operations - {"IF", "WHILE"}):
        case = generated(operation, 0)
        assert compare(case, faulty(case, name)[0], "exact").passed, operation


def test_a_faulty_driver_gives_the_declared_shapes_and_never_raises():
    for operation in sorted(EVERY):
        for seed in range(3):
            case = generated(operation, seed)
            for name in (name for name, kind in KINDS.items() if operation in kind.operations):
                for want, got in zip(case.outputs, faulty(case, name)[0], strict=True):
                    assert want.type.admits(got.shape), (name, operation, seed)


@pytest.mark.parametrize("name", ["width-height-swapped", "layout-ignored", "same-padding-wrong-side"])
def test_geometric_faults_keep_shapes_that_the_graph_leaves_open(name):
    for operation in sorted(KINDS[name].operations - {"GENERATE_PROPOSALS"}):
        for seed in range(12):
            shapes = [y.shape for y in faulty(random_case(operation, seed), name)[0]]
            assert shapes == [y.type.shape for y in generated(operation, seed).outputs], (operation, seed)
