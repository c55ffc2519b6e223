import pytest

from harness.engine.selection import Selection
from harness.errors import ConfigError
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
