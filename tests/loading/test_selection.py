import pytest

from harness.errors import ConfigError
from harness.loading.selection import Selection
from tests.support.mock_backend import order


@pytest.mark.parametrize(
    ("expression", "admitted"),
    [
        ("", True),
        ("NCHW", True),
        ("abs", True),
        ("V1_2/", True),
        ("relu", False),
        ("pool and not nchw", False),
        ("relu and nchw or pool", True),
        ("relu and (nchw or pool)", False),
        ("not not pool", True),
    ],
)
def test_expressions(expression, admitted):
    assert Selection(expression).admits("V1_2/a.mod.py", order(0, "pool_nchw")) is admitted


def test_a_name_is_exact():
    selection = Selection(names=frozenset(["pool"]))
    assert [selection.admits("a", order(0, name)) for name in ("pool", "pool_nchw")] == [True, False]


@pytest.mark.parametrize("expression", ["a b", "a and", "(a", "a)", "or a", "not", "(" * 5000])
def test_a_bad_expression(expression):
    with pytest.raises(ConfigError, match="-k"):
        Selection(expression)


def test_shards_are_disjoint_whole_and_balanced_and_no_filter_moves_a_case():
    cases = [order(0, f"c{number}") for number in range(100)]
    shards = [Selection(shard=(index, 3)).among("a", cases) for index in (1, 2, 3)]
    assert sorted(case.name for shard in shards for case in shard) == sorted(case.name for case in cases)
    assert sorted(map(len, shards)) == [33, 33, 34]
    assert Selection("c1", shard=(2, 3)).among("b/a", cases) == [c for c in shards[1] if "c1" in c.name]


def test_specs_of_one_case_spread_over_the_shards():
    taken = sum(len(Selection(shard=(1, 2)).among("a", [order(0, f"spec{number}")])) for number in range(200))
    assert 80 <= taken <= 120
