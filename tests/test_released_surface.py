"""Every name, parameter and flag that a release offered. Its snapshot may only grow."""

import json
import pkgutil

import pytest

from tests.support import surface
from tests.support.cli import ROOT

RELEASED = json.loads((ROOT / "tests" / "data" / "released" / "surface.json").read_text())
OWNERS = sorted({name.partition(":")[0] for name in RELEASED["names"]})
COMMANDS = sorted({key.split()[0] for key in RELEASED["flags"]})


def accepts(actual, promised):
    """Whether every call that fitted `promised` still fits."""
    bare = [each.rstrip("=") for each in actual]
    by_position = [each.rstrip("=") for each in promised if not each.startswith(".")]
    now_optional = {each.strip(".=") for each in actual if each.endswith("=") or each.startswith("*")}
    was_required = {each.lstrip(".") for each in promised if not each.endswith("=")}
    return (
        bare[: len(by_position)] == by_position
        and {each.strip(".=") for each in promised} <= {each.lstrip(".") for each in bare}
        and {each.lstrip(".") for each in bare} <= now_optional | was_required
    )


@pytest.mark.parametrize("module", OWNERS)
def test_a_released_name_stays_and_takes_the_same_calls(module):
    for name, promised in RELEASED["names"].items():
        if name.partition(":")[0] != module:
            continue
        try:
            found = pkgutil.resolve_name(name)
        except AttributeError:  # an attribute that only instances have
            owner, _, member = name.rpartition(".")
            assert promised is None and member in surface.members(pkgutil.resolve_name(owner)), name
        else:
            assert promised is None or accepts(surface.parameters(found), promised), name


@pytest.mark.parametrize("command", COMMANDS)
def test_a_released_flag_stays_and_no_new_one_is_required(command):
    now = surface.flags(command)
    released = {
        key.split()[1]: facts for key, facts in RELEASED["flags"].items() if key.split()[0] == command
    }
    for flag, facts in released.items():
        assert now[flag]["nargs"] == facts["nargs"], flag
        assert set(facts["choices"]) <= set(now[flag]["choices"]), flag
    assert all(released[flag]["required"] for flag in now if now[flag]["required"])


@pytest.mark.parametrize(
    ("actual", "fits"),
    [("a b=", True), ("a= b= c=", True), ("a b", False), ("a b= c", False), ("b= a=", False), ("a", False)],
)
def test_the_check_of_calls(actual, fits):
    assert accepts(actual.split(), ["a", "b="]) == fits
