import dataclasses
import pickle

import pytest

from harness.ir.record import Record


class Point(Record):
    x: int
    y: int


class Named(Point):
    name: str = "origin"


def test_fields_come_by_position_by_name_or_by_default():
    assert vars(Named(1, 2, "a")) == vars(Named(1, name="a", y=2)) == {"x": 1, "y": 2, "name": "a"}
    assert repr(Named(0, 0)) == "Named(x=0, y=0, name='origin')"


@pytest.mark.parametrize(
    ("values", "named"), [((1,), {}), ((1, 2, 3), {}), ((1, 2), {"x": 1}), ((1, 2), {"z": 1})]
)
def test_wrong_fields_are_refused(values, named):
    with pytest.raises(TypeError, match="Point takes exactly these fields: x, y"):
        Point(*values, **named)


def test_it_is_a_frozen_dataclass():
    point = Named(1, 2)
    assert dataclasses.astuple(dataclasses.replace(point, y=5)) == (1, 5, "origin")
    assert vars(pickle.loads(pickle.dumps(point))) == vars(point)
    with pytest.raises(dataclasses.FrozenInstanceError):
        point.x = 3
    with pytest.raises(dataclasses.FrozenInstanceError):
        del point.x
