"""What reports make of stored results: one meaning of "wrong", and commands that work anywhere."""

import shlex
from pathlib import Path

import pytest
from msgspec.structs import replace

from harness import bundled
from harness.judge.status import Severity
from harness.loading.sources import find_sources
from harness.report.location import facts
from harness.report.restating import evidence_text
from harness.results.location import Error, read_location
from harness.results.records import Request, Result
from tests.report.runs import report, result
from tests.support.cli import run

WHEEL = "/opt/my env/lib/python3.11/site-packages/harness/data/specs"


def test_only_a_result_of_that_severity_is_called_wrong(tmp_path):
    evidence = 'no known fault fits; in "y", only channel 1 is wrong, and the wrong values are all 0'
    fields = {"evidence": evidence, "severity": Severity.IMPRECISE}
    made = report(tmp_path, [result("c", "fail", 'output "y" has 5 of 9 elements wrong', **fields)])
    for text in made.screen, made.markdown, made.xml, made.csv, " ".join(made.data["texts"]):
        assert "wrong" not in text.replace(str(tmp_path), "")
        assert "5 of 9 elements beyond tolerance" in text
        assert "only channel 1 differs, and the differing values are all 0" in text


@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        ("exactly, all 1,096 wrong elements included", "exactly, all 1,096 differing elements included"),
        ('in "this is wrong", 3 of 4 elements are wrong', 'in "this is wrong", 3 of 4 elements differ'),
        ("the right values are there in the wrong order", "the right values are there in the wrong order"),
    ],
)
def test_a_diagnosis_counts_elements_that_differ(stored, shown):
    assert evidence_text(stored) == shown


@pytest.mark.parametrize(
    ("home", "paths", "is_bundled"),
    [
        (WHEEL, None, True),
        ("/src/checkout/specs", (), True),
        ("/src/checkout/specs", ("bundled:full", "mine"), True),
        ("/src/mine/specs", ("bundled:full", "/src/mine/specs"), False),
        ("/src/mine/specs", ("/src/mine/specs",), False),
        ("mine/specs", ("bundled:full", "mine/specs"), False),
    ],
)
def test_an_earlier_releases_command_loses_the_path_of_its_install(tmp_path, home, paths, is_bundled):
    stored = shlex.join(["harness", "run", f"{home}/full/axes.mod.py", "--case", "c"])
    failure = Result("full/axes.mod.py", "c", "npu", result("c", "fail").status, repeat=stored)
    made = report(tmp_path, [failure], request=None if paths is None else Request(paths))
    for text in made.texts:
        assert ("harness run bundled:full/axes.mod.py --case c" in text) is is_bundled
        assert (home in text) is not is_bundled


def test_the_command_for_a_bundled_case_repeats_it_from_anywhere(tmp_path):
    first, second = (tmp_path / name for name in "ab")
    first.mkdir(), second.mkdir()
    case = ["--case", "average_pool_2d_explicit_nchw", "--device", "faulty"]
    (failure,) = run(first, str(bundled.SPECS / "average_pool_2d.mod.py"), *case).results
    assert shlex.split(failure["repeat"]) == ["harness", "run", "bundled:average_pool_2d.mod.py", *case]
    (again,) = run(second, *shlex.split(failure["repeat"])[2:]).results
    assert [again[key] for key in ("spec", "message")] == [failure[key] for key in ("spec", "message")]


@pytest.mark.parametrize("name", ["gone.mod.py", "../pyproject.toml", "*.mod.py", ""])
def test_a_name_that_is_not_bundled_says_so(name):
    sources, (problem,) = find_sources([Path(f"bundled:{name}")])
    assert not sources and "bundles no such spec" in problem


def test_a_spec_of_the_full_set_has_the_name_that_it_has_there():
    (source,), _ = find_sources([Path("bundled:full/axes.mod.py")])
    assert source in find_sources([Path(bundled.FULL)])[0]


def test_a_located_layer_that_fails_for_bias_does_not_read_as_allowed(located):
    location = read_location(located)
    assert "average" not in dict(facts(location))["Error"]
    evidence = "all 9 wrong elements included"
    biased = replace(location.first_wrong, error=Error(1, 1, "steps"), evidence=evidence)
    said = dict(facts(replace(location, first_wrong=biased)))
    assert said["Error"] == "1 step, where 1 is allowed in one element; it fails on average"
    assert said["Diagnosis"].endswith("all 9 differing elements included")
