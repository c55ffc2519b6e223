import numpy as np
import pytest

from harness.generator.families.sparse import compressed
from harness.generator.forms import Form
from harness.generator.operations import drawn_kinds
from harness.generator.typed import TypedDraw
from harness.ir.signature import F32, I32, U8
from tests.support.generators import Draw
from tests.support.graphs import compute, result, tensor
from tests.support.moving import assert_invalid, ints, ramp, run, shape_before_running

# [[1, 0, 2], [0, 0, 0], [0, 3, 0]] with dense rows and sparse columns.
CSR = {
    "values": tensor(F32, [1, 2, 3]),
    "order": ints([0, 1]),
    "block_map": ints([]),
    "formats": ints([0, 1]),
    "dimensions": ints([3, 3]),
    "row_segments": ints([]),
    "row_indices": ints([]),
    "segments": ints([0, 2, 2, 3]),
    "indices": ints([0, 2, 1]),
}


def csr(**changes):
    return list((CSR | changes).values())


def test_rows_and_columns():
    assert run("DENSIFY", csr()) == [[1, 0, 2], [0, 0, 0], [0, 3, 0]]
    assert run("DENSIFY", csr(order=ints([1, 0]))) == [[1, 0, 0], [0, 0, 3], [2, 0, 0]]


def test_the_second_level_may_be_a_block():
    assert run("DENSIFY", csr(block_map=ints([0]))) == [1, 0, 2, 0, 0, 0, 0, 3, 0]


def test_with_nothing_stored_every_element_is_the_zero_point():
    inputs = csr(values=tensor(U8, [], 0.5, 9), segments=ints([0, 0, 0, 0]), indices=ints([]))
    assert run("DENSIFY", inputs, result(U8, (), 0.5, 9)) == [[9, 9, 9]] * 3


def test_random_dense_tensors_come_back():
    for seed in range(200):
        draw = Draw(seed)
        dense, case = compressed(TypedDraw(draw.rng, Form(draw.pick(*drawn_kinds("DENSIFY")))))
        (got,) = compute(case)
        assert got.dtype == dense.dtype
        assert np.array_equal(got, dense), f"seed {seed}"


def test_a_shape_is_inferred_only_from_known_values():
    assert shape_before_running("DENSIFY", csr(segments=tensor(I32, [0, 2, 2, 3]))) == (3, 3)
    assert shape_before_running("DENSIFY", csr(dimensions=tensor(I32, [3, 3]))) == ()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"order": ints([0])}, "has 9 inputs, but takes 7"),
        ({"order": ints([])}, "has 0 levels"),
        ({"order": ints([1, 1])}, "must hold each of the 2 axes once"),
        ({"order": ints([1, 0]), "block_map": ints([0])}, "then each of the 1 blocks"),
        ({"block_map": ints([1])}, "must hold rising axes from 0 to 0"),
        ({"block_map": ints([0, 1])}, "has 2 blocks, too many for 2 levels"),
        ({"formats": ints([0, 2])}, "holds 2, but its values must be from 0 to 1"),
        ({"dimensions": ints([3, 0])}, "must be at least 1"),
        ({"dimensions": ints([3, 2**31 - 1])}, "over the limit"),
        ({"segments": ints([])}, "is omitted, but a sparse level needs it"),
        ({"segments": ints([0, 2, 3])}, "has shape [3], but must have [4]"),
        ({"segments": ints([0, 2, 1, 3])}, "must rise from 0 to the number of indices, 3"),
        ({"segments": ints([0, 2, 2, 4])}, "must rise from 0"),
        ({"indices": ints([0, 3, 1])}, "holds 3, but its values must be from 0 to 2"),
        ({"values": ramp(4)}, "has shape [4], but must have [3]"),
    ],
)
def test_invalid_graphs(changes, message):
    assert_invalid("DENSIFY", csr(**changes), message)
