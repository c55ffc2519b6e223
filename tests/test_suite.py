"""What docs/validation.md claims of the bundled suite."""

import json
import zlib
from pathlib import Path

import pytest
from msgspec.structs import replace

from harness import api, bundled
from harness.dsl import load_spec
from harness.faults import KINDS, Fault
from harness.ir.ops import signatures
from harness.ir.subject import subject_operations
from harness.judge import Profile
from harness.loading.sources import find_sources
from harness.reference import Rounding
from scripts import fault_coverage

# For each spec, its number of cases and a checksum of their names.
RELEASED = json.loads((Path(__file__).parent / "data" / "suite-names.json").read_text())


def specs(*paths):
    sources, problems = find_sources([Path(path) for path in paths])
    assert problems == []
    return sources


@pytest.fixture(scope="module")
def quick():
    return [case for source in specs() for case in load_spec(source.path)]


def test_no_path_is_the_quick_set_and_the_full_set_is_the_whole_folder():
    assert specs() == specs(bundled.QUICK)
    assert set(specs()) < set(specs(bundled.FULL)) == set(specs(bundled.SPECS))
    assert {source.spec.partition("/")[0] for source in set(specs(bundled.FULL)) - set(specs())} == {"full"}


def test_every_operation_but_densify_is_alone_the_subject_of_a_quick_case(quick):
    alone = {names[0] for case in quick if len(names := subject_operations(case)) == 1}
    assert alone == set(signatures()) - {"DENSIFY"}
    assert len(quick) <= 4000


def test_the_quick_set_catches_every_fault_and_95_percent_of_the_pairs(quick):
    written = [case for case in quick if not case.bounded]
    caught = fault_coverage.caught(written, [Profile.STRICT])[Profile.STRICT]
    missed = [str(pair) for pair in fault_coverage.PAIRS if pair not in caught]
    assert len({pair.name for pair in caught}) == len(KINDS) == 17
    assert len(caught) >= 0.95 * len(fault_coverage.PAIRS), missed


def test_a_case_that_a_sound_device_fails_catches_nothing(quick):
    first, second, _ = next(case for case in quick if case.name == "arithmetic_add_float32").each_set()
    assert fault_coverage.caught([first])[Profile.STRICT]
    operands = list(first.graphs[0].operands)
    operands[-1] = second.outputs[0]
    wrong = replace(first, graphs=(replace(first.graphs[0], operands=tuple(operands)),))
    assert fault_coverage.caught([wrong]) == {Profile.CTS: set(), Profile.STRICT: set()}


def test_the_sets_keep_to_their_sizes():
    assert set(RELEASED) == {source.spec for source in specs(bundled.FULL)}
    assert sum(count for count, _ in RELEASED.values()) <= 50_000


@pytest.mark.parametrize("source", specs(bundled.FULL), ids=lambda source: source.spec)
def test_a_spec_keeps_its_names_and_no_correct_device_fails_it(source):
    """One test, so that it is loaded once. Each device is the reference with a freedom of its own."""
    cases = load_spec(source.path)
    names = "\n".join(sorted(case.name for case in cases))
    assert [len(cases), zlib.crc32(names.encode())] == RELEASED[source.spec], (
        "Users' baselines hold these names."
    )

    quantised = [case for case in cases if any(x.type.kind.is_quantized for x in case.graphs[0].operands)]
    for some, faults, rounding in [
        (cases, [], Rounding.DOUBLE),
        (quantised, [], Rounding.SINGLE),
        (quantised, [], Rounding.IDEAL),
        ([case for case in cases if case.relaxed], [Fault("hidden-fp16")], Rounding.DOUBLE),
    ]:
        outcomes = ((case, fault_coverage.outcome(case, faults, rounding)) for case in some)
        judged = {case.name: api.judge(case, outcome, Profile.STRICT) for case, outcome in outcomes}
        assert {name: each.message for name, each in judged.items() if each.status != "pass"} == {}, rounding
