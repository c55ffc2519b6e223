import numpy as np
import pytest

from harness.ir.signature import F32, I32, U8
from tests.support.generators import random_case
from tests.support.graphs import compute, result, tensor
from tests.support.moving import OUT, assert_invalid, ints, ramp, run

HITS = result(U8, scale=1.0)


def test_gather_puts_the_shape_of_the_indices_in_place_of_the_axis():
    assert run("GATHER", [ramp(2, 3), -1, ints([[2], [0]])]) == [[[2], [0]], [[5], [3]]]


def test_embedding_lookup_takes_rows():
    assert run("EMBEDDING_LOOKUP", [ints([2, 0, 2]), ramp(3, 2)]) == [[4, 5], [0, 1], [4, 5]]


def test_a_miss_is_a_stored_zero_and_equal_keys_give_the_runtimes_row():
    inputs = [ints([5, 6]), ints([5, 5, 5, 5, 9]), tensor(U8, [[1], [2], [3], [4], [5]], 0.5, 100)]
    assert run("HASHTABLE_LOOKUP", inputs, [result(U8, (), 0.5, 100), HITS]) == [[[3], [0]], [1, 0]]


def test_keys_may_span_all_of_int32():
    keys = ints([-(2**31), 2**31 - 1])
    assert run("HASHTABLE_LOOKUP", [keys, keys, ramp(2, 1)], [OUT, HITS]) == [[[0], [1]], [1, 1]]


@pytest.mark.parametrize("count", range(1, 19))
def test_every_key_is_found_and_nothing_between_them(count):
    keys, lookups = range(0, 2 * count, 2), range(-1, 2 * count)
    found, hits = run("HASHTABLE_LOOKUP", [ints(lookups), ints(keys), ramp(count)], [OUT, HITS])
    assert hits == [key in keys for key in lookups]
    assert found[1::2] == list(range(count))


def test_top_k_puts_the_later_of_equal_values_first():
    x = tensor(F32, [0.0, -0.0, np.inf, 0.0, -np.inf])
    assert run("TOPK_V2", [x, 4], [OUT, result(I32)]) == [[np.inf, 0, 0, 0], [2, 3, 1, 0]]


@pytest.mark.parametrize("seed", range(20))
def test_top_k_gives_the_largest_values_and_their_places(seed):
    case = random_case("TOPK_V2", seed)
    x, (values, indices) = case.graphs[0].operands[0].array(), compute(case)
    assert np.array_equal(values, np.sort(x)[..., ::-1][..., : values.shape[-1]])
    assert np.array_equal(values, np.take_along_axis(x, indices, -1))


def test_hits_have_a_fixed_quantisation():
    outputs = [OUT, result(U8, scale=0.5)]
    assert_invalid("HASHTABLE_LOOKUP", [ints([1]), ints([1]), ramp(1, 2)], "must have 1 and 0", outputs)


@pytest.mark.parametrize(
    ("operation", "inputs", "message"),
    [
        ("GATHER", [ramp(2, 3), 1, ints([3])], "holds 3, but its values must be from 0 to 2"),
        ("GATHER", [ramp(2, 3), 1, ints([-1])], "holds -1"),
        ("GATHER", [ramp(2, 3), 2, ints([0])], "is 2, but must be from -2 to 1"),
        ("EMBEDDING_LOOKUP", [ints([2]), ramp(2, 3)], "holds 2, but its values must be from 0 to 1"),
        ("EMBEDDING_LOOKUP", [ints([0]), ramp(2)], "must have rank 2 or more"),
        ("HASHTABLE_LOOKUP", [ints([1]), ints([2, 1]), ramp(2, 3)], "must be in ascending order"),
        ("HASHTABLE_LOOKUP", [ints([1]), ints([1, 2]), ramp(3, 3)], "has shape [3, 3], but must have [2, 3]"),
        ("HASHTABLE_LOOKUP", [ints([1]), ints([]), ramp(0, 3)], "needs at least one key"),
        ("TOPK_V2", [ramp(3), 0], "is 0, but must be at least 1"),
        ("TOPK_V2", [ramp(5, 3), 4], "the last axis has only 3 elements"),
    ],
)
def test_invalid_graphs(operation, inputs, message):
    assert_invalid(operation, inputs, message)
