"""What is said of an output for which no cause is found."""

import re

import numpy as np
import pytest

from harness.ir.signature import F32, I32, U8
from tests.diagnosis.test_alternatives import case_of, reals
from tests.diagnosis.test_search import told
from tests.support.graphs import compute, constant, result, tensor

X = reals(3, 6, 7, 16)
CASE = case_of("TANH", X)
(Y,) = compute(CASE)
JUNK = reals(*X.shape, seed=9) + 20
POISON = np.full(Y.shape, 0x7FA57FA5, np.uint32).view(np.float32)
INDEX = np.arange(Y.size).reshape(Y.shape)
#: All that can be said of noise.
PLAIN = re.compile(
    r'in "\w+", (every element is wrong|one element is wrong|[\d,]+ of [\d,]+ elements are wrong'
    r"|the errors are scattered), and the values are (too high|too low|off either way), by up to"
)


def within(where, values=JUNK):
    damaged = Y.copy()
    damaged[where] = np.broadcast_to(values, Y.shape)[where]
    return damaged


@pytest.mark.parametrize(
    ("got", "words"),
    [
        (np.append([9] * 5, Y)[: Y.size], "shifted in memory, 5 elements later"),
        (np.concatenate([Y[:, 2:], JUNK[:, :2]], 1), "shifted along axis 1, 2 earlier"),
        (within(np.s_[..., 3::4]), "only one channel in every 4, from 3 on, is wrong"),
        (within(INDEX % 5 == 1), "in memory order, only one element in every 5, from 1 on, is wrong"),
        (within(INDEX % 64 >= 60), "in memory order, only elements 60 to 63 of every 64 are wrong"),
        (within(INDEX >= 1024), "in memory order, only the elements from 1,024 on are wrong"),
        (within(np.s_[1, 2:4, :, 8:]), "only the block [1, 2:4, :, 8:16] of [3, 6, 7, 16] is wrong"),
        (Y[[0, 0, 0]], "every batch along axis 0 repeats the first"),
        (Y.transpose(0, 2, 1, 3), "transposed, with the axes in the order [0, 2, 1, 3]"),
        (Y[:, :, ::-1], "reversed along axis 2"),
        (within(np.s_[2], POISON), "only the last batch of 3 is wrong, and never written"),
        (within(np.s_[:, 4:], 0), "the last 2 of 6 rows are wrong, and the wrong values are all 0, as if"),
        (within(np.abs(X) > 4, np.nan), 'just where the size of "op0" is 4'),
        (Y.clip(None, 0.75), "the values saturate: none is above 0.75"),
    ],
)
def test_structure_is_described(got, words):
    names, evidence = told(CASE, [np.float32(got).reshape(Y.shape)])
    assert names == []
    assert words in evidence


def test_a_copy_of_an_input_and_a_flipped_sign_bit():
    a, b = (tensor(U8, np.random.default_rng(n).integers(0, 256, (4, 9)), 0.5 + n, 7 + n) for n in (0, 1))
    case = case_of("MUL", a, b, 0, out=result(U8, (), 400, 20))
    assert 'the output is a copy of "op1"' in told(case, [b.array()])[1]
    assert "the top bit of each value is flipped" in told(case, [compute(case)[0] ^ 0x80])[1]


@pytest.mark.parametrize("steps", [1, 3, 10, 60])
def test_noise_gets_no_structure_and_no_cause(steps):
    rng = np.random.default_rng(steps)
    for shape in [(3,), (2, 4), (5, 7), (1, 4, 4, 3), (2, 6, 5, 8)]:
        a, b = (tensor(U8, rng.integers(60, 200, shape), 1, 128) for _ in range(2))
        for case in (case_of("SUB", a, b, 0, out=result(U8, (), 2, 128)), case_of("SIN", reals(*shape))):
            (y,) = compute(case)
            for share in (1, 0.1):
                noise = rng.normal(0, steps, shape) * (rng.random(shape) < share)
                got = y + noise / 100 if y.dtype == F32.dtype else np.rint(y + noise).clip(0, 255)
                names, evidence = told(case, [got.astype(y.dtype)])
                assert names == []
                assert PLAIN.search(evidence) or evidence.startswith("no fault"), evidence


def test_other_data_in_some_of_the_padding():
    case = case_of("PAD", X, constant(I32, [[0, 0], [1, 1], [0, 2], [0, 0]]))
    (y,) = compute(case)
    stale = np.where((y == 0) & (reals(*y.shape) > 1), reals(*y.shape, seed=1), y)
    assert "it is wrong only where padding is read" in told(case, [stale])[1]
    assert "padding" not in told(case, [np.where(reals(*y.shape) > 1, 9 + y, y)])[1]
