import re
from pathlib import Path

import pytest

from harness import bundled
from harness.dsl import load_spec
from harness.faults import Fault, machine_for
from harness.ir.subject import subject, subject_operations, subject_type
from harness.judge import compare
from tests.support.graphs import compute

COMMON = {"float32", "relaxed", "float16", "uint8", "int8"}
# For each operation: its types, and the numbers of inputs that its forms have.
COVERAGE = {
    "ADD": (COMMON | {"int32"}, {3}),
    "AVERAGE_POOL_2D": (COMMON, {7, 8, 10, 11}),
    "CONV_2D": (COMMON | {"uint8-per-channel", "int8-per-channel"}, {7, 8, 10, 11, 13}),
    "MAX_POOL_2D": (COMMON, {7, 8, 10, 11}),
    "MAXIMUM": (COMMON | {"int32"}, {2}),
    "TILE": (COMMON | {"int32"}, {2}),
}


@pytest.fixture(scope="module")
def suite():
    """The specs whose expected values owe nothing to the reference."""
    return {name: load_spec(bundled.SPECS / f"{name.lower()}.mod.py") for name in COVERAGE}


def failing(cases, *faults):
    machine = machine_for([Fault.parse(fault) for fault in faults])
    return [case.name for case in cases if not compare(case, compute(case, machine)).passed]


def test_every_case_passes_on_the_reference(suite):
    assert [name for cases in suite.values() for name in failing(cases)] == []


@pytest.mark.parametrize("operation", COVERAGE)
def test_every_form_runs_in_every_type(suite, operation):
    types, forms = COVERAGE[operation]
    assert {subject_operations(case) for case in suite[operation]} == {(operation,)}
    found = {(subject_type(case), len(subject(case.graphs[0])[0].inputs)) for case in suite[operation]}
    assert found == {(kind, form) for kind in types for form in forms}


@pytest.mark.parametrize("operation", ["ADD", "AVERAGE_POOL_2D", "CONV_2D", "MAX_POOL_2D"])
def test_a_dropped_activation_fails_exactly_the_cases_that_have_one(suite, operation):
    fused = [case.name for case in suite[operation] if "_relu" in case.name]
    assert len(fused) >= 15
    assert failing(suite[operation], "activation-dropped") == fused


def test_counting_padding_fails_exactly_the_padded_average_pools(suite):
    cases = suite["AVERAGE_POOL_2D"]
    padded = [case.name for case in cases if "_valid" not in case.name]
    assert len(padded) == 60
    assert failing(cases, "pool-divisor-counts-padding") == padded


def test_the_manuals_example_gives_the_cases_that_it_lists(load):
    page = (Path(__file__).parents[2] / "docs" / "specs.md").read_text(encoding="utf-8")
    spec, listing = (re.search(f"```{kind}\n(.*?)```", page, re.DOTALL)[1] for kind in ("python", "text"))
    cases = load(spec, "pool.mod.py")
    assert [case.name for case in cases] == listing.split()
    assert failing(cases) == []
