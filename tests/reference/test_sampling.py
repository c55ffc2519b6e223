import numpy as np
import pytest

from harness.ir.ops.sampling import Projection
from harness.ir.signature import F32, I32, U8
from harness.judge import compare
from harness.reference.answers import with_reference_outputs
from tests.support.generators import Draw, random_case
from tests.support.graphs import compute, omitted, result, tensor
from tests.support.moving import assert_invalid, ints, ramp, run

INTS = result(I32)
NONE = omitted(F32)


def project(hashes, x, projection, weights=NONE):
    return run("LSH_PROJECTION", [hashes, x, weights, int(projection)], INTS)


# AOSP's runtime's signatures. With a seed's four bytes, these items make keys of each class of length.
@pytest.mark.parametrize(
    ("length", "want"),
    [(3, 1018133378), (12, 268755233), (13, 112032635), (29, 470359854), (61, 671110728), (200, 1053841398)],
)
def test_signatures_match_the_runtimes(length, want):
    assert project(ramp(1, 30), tensor(U8, [range(length)], 1.0), Projection.SPARSE_DEPRECATED) == [want]


@pytest.mark.parametrize("seed", range(10))
def test_the_three_projections_hold_the_same_bits(seed):
    draw = Draw(seed)
    hashes, x, weights = (draw.tensor(F32, shape) for shape in ((3, 5), (4, 2), (4,)))
    bits = np.reshape(project(hashes, x, Projection.DENSE, weights), (3, 5))
    signatures = bits @ [16, 8, 4, 2, 1]
    assert project(hashes, x, Projection.SPARSE_DEPRECATED, weights) == signatures.tolist()
    assert project(hashes, x, Projection.SPARSE, weights) == (signatures + 32 * np.arange(3)).tolist()


def test_omitted_weights_are_ones_and_negative_ones_flip_each_bit():
    arguments = ramp(4, 8), ramp(3, 2), Projection.DENSE
    bits = project(*arguments)
    assert project(*arguments, tensor(F32, [1, 1, 1])) == bits
    assert project(*arguments, tensor(F32, [-1, -1, -1])) == [1 - bit for bit in bits]


def test_hashing_the_seeds_in_groups_changes_nothing(monkeypatch):
    arguments = ramp(4, 8), ramp(3, 2), Projection.DENSE
    together = project(*arguments)
    monkeypatch.setattr("harness.reference.ops.sampling._KEY_BYTES", 200)
    assert project(*arguments) == together


@pytest.mark.parametrize(
    ("logits", "seeds", "want"),
    [
        ([[0, 1, 2, 0.5]], [37, 42], [[2, 1, 2, 2, 2, 2, 2, 2, 2]]),
        ([[0, 1, 2, 0.5], [1, np.nan, np.inf, 1]], [-3, -42], [[2, 2, 1, 1, 2, 2, 2], [0, 0, 0, 3, 3, 0, 3]]),
    ],
)
def test_samples_match_the_runtimes(logits, seeds, want):
    assert run("RANDOM_MULTINOMIAL", [tensor(F32, logits), len(want[0]), ints(seeds)], INTS) == want


def test_seeds_of_zero_are_repeatable_too():
    first, again, other = (
        run("RANDOM_MULTINOMIAL", [tensor(F32, [[0, 0, 0]]), 50, ints(seeds)], INTS)
        for seeds in ([0, 0], [0, 0], [0, 1])
    )
    assert first == again != other


@pytest.mark.parametrize("seed", range(20))
def test_each_class_is_drawn_about_as_often_as_it_is_likely(seed):
    case = with_reference_outputs(random_case("RANDOM_MULTINOMIAL", seed))
    assert compare(case, compute(case)).passed


@pytest.mark.parametrize(
    ("operation", "inputs", "message"),
    [
        ("LSH_PROJECTION", [ramp(2, 2), ramp(3), NONE, 0], "is 0, but must be 1 (SPARSE_DEPRECATED)"),
        (
            "LSH_PROJECTION",
            [ramp(2, 33), ramp(3), ramp(3), 2],
            "has 33 bits for each function, but at most 32 fit",
        ),
        ("LSH_PROJECTION", [ramp(3, 31), ramp(3), NONE, 3], "at most 30 fit"),
        ("LSH_PROJECTION", [ramp(2, 2), ramp(3), ramp(2), 2], "has shape [2], but must have [3]"),
        ("LSH_PROJECTION", [ramp(2, 2), ramp(0), NONE, 3], "must not be empty"),
        ("RANDOM_MULTINOMIAL", [ramp(1, 2), -1, ints([1, 2])], "is -1, but must be at least 0"),
        ("RANDOM_MULTINOMIAL", [ramp(1, 2), 1, ints([1])], "has shape [1], but must have [2]"),
        ("RANDOM_MULTINOMIAL", [tensor(F32, [[-np.inf, np.nan]]), 1, ints([1, 2])], "no class can be drawn"),
    ],
)
def test_invalid_graphs(operation, inputs, message):
    assert_invalid(operation, inputs, message)
