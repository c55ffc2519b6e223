import threading

import numpy as np
import pytest

from harness.diagnosis import Diagnoser, ranked, search
from harness.ir.signature import F32, I32, U8
from harness.judge import Status
from harness.reference import Rounding
from harness.reference.answers import with_reference_outputs
from harness.results.records import Fit, Result
from tests.support.faults import chain, faulty, large_cases, link
from tests.support.generators import Draw
from tests.support.graphs import compute, constant, result, single, tensor, with_outputs

CONVOLUTION = chain(Draw(0), ["CONV_2D"], U8, (1, 8, 8, 6))


def failure(fits=(), pattern="", name="case", device="d"):
    return Result("spec", name, device, Status.FAIL, fits=tuple(fits), pattern=pattern)


def told(case, outputs, **more):
    (settled,) = ranked([failure(*Diagnoser(600, 600).diagnose(case, outputs, **more))])
    return list(settled.diagnosis), settled.evidence


def test_a_device_may_round_in_a_way_of_its_own():
    (wrong,) = faulty(CONVOLUTION, "zero-point-ignored")[0]
    rounded = np.clip(wrong + Draw(0).rng.integers(-1, 2, wrong.shape), 0, 255).astype(np.uint8)
    names, evidence = told(CONVOLUTION, [rounded])
    assert names == ["zero-point-ignored"]
    assert "to within rounding" in evidence


def test_a_bias_is_diagnosed():
    case = next(large_cases("MUL"))
    assert told(case, faulty(case, "requantize-truncates")[0])[0] == ["requantize-truncates"]


def test_the_evidence_names_the_one_faulty_operation():
    case = chain(Draw(0), ["SUB", "TANH", "MAXIMUM"])
    names, evidence = told(case, faulty(case, "channel-tail@SUB")[0])
    assert names == ["channel-tail"]
    assert evidence.startswith("the reference with this fault in SUB reproduces the output exactly, all ")


def test_float16_arithmetic_is_recognised_in_any_order():
    x, weights = Draw(0).tensor(F32, (4, 64)), Draw(1).tensor(F32, (3, 64))
    case = with_reference_outputs(
        single("FULLY_CONNECTED", [x, weights, constant(F32, [0] * 3), 0], result(F32))
    )
    products = x.array().astype(np.float16)[:, None] * weights.array().astype(np.float16)
    assert told(case, [products.cumsum(-1)[..., -1].astype(np.float32)])[0] == ["hidden-fp16"]


def test_an_unwritten_output_is_stale():
    assert told(CONVOLUTION, compute(CONVOLUTION), unwritten=[0])[0] == ["stale-output"]


def test_a_wrong_expectation_or_another_rounding_is_no_fault():
    mistaken = with_outputs(CONVOLUTION, faulty(CONVOLUTION, "pad-with-zero")[0])
    names, evidence = told(mistaken, compute(CONVOLUTION))
    assert (names, evidence.partition(";")[0]) == (
        [],
        "no fault: the reference, with double rounding, gives this output too",
    )
    inputs = [tensor(U8, [[15], [4]], 1, 10), constant(U8, [[1]], 1), constant(I32, [0], 1), 0]
    tie = with_reference_outputs(single("FULLY_CONNECTED", inputs, result(U8, (), 4, 10)))
    assert "with single rounding" in told(tie, faulty(tie, rounding=Rounding.SINGLE)[0])[1]


def test_no_value_of_a_lone_element_is_enough_for_a_name():
    case = with_reference_outputs(
        single("ADD", [tensor(U8, [[9]], 1, 50), tensor(U8, [[7]], 2, 9), 1], result(U8, (), 0.7, 99))
    )
    assert {tuple(told(case, [np.full((1, 1), value, np.uint8)])[0]) for value in range(0, 256, 3)} == {()}
    for name in ("zero-point-ignored", "activation-dropped", "channel-tail"):
        assert told(case, faulty(case, name)[0])[0] == []


def added(where, amount=9):
    def damage(y):
        y[where] += amount
        return y

    return damage


def outside(y):
    inner = y[:, 1:-1, 1:-1].copy()
    y = -y - 1
    y[:, 1:-1, 1:-1] = inner
    return y


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (added(np.s_[:], 0.5), "every element is wrong, and the values have a constant offset, 0.5 too high"),
        (added(np.s_[..., 1:]), "only the last 2 of 3 channels are wrong"),
        (added(np.s_[..., 1]), "only channel 1 is wrong"),
        (added(np.s_[1]), "only the last batch of 2 is wrong"),
        (added(np.s_[0, 3, 3, 0], -2), "one element is wrong, and the values are too low, by up to 2"),
        (
            added(np.s_[:, 2::2, ::3], np.nan),
            "only the block [:, 2:5, 0::3, :] of [2, 6, 7, 3] is wrong, and the wrong values are NaN",
        ),
        (outside, "only the borders are wrong"),
        (lambda y: 2 * y, "the values are 2 times what they should be"),
        (
            lambda y: Draw(0).rng.permutation(y.ravel()).reshape(y.shape),
            "the right values are there in the wrong order",
        ),
        (np.zeros_like, "every element is 0"),
    ],
)
def test_unknown_damage_is_described(damage, words):
    case = link(Draw(0), "SUB", Draw(1).tensor(F32, (2, 6, 7, 3)))
    names, evidence = told(case, [damage(compute(case)[0].copy())])
    assert names == []
    assert evidence.startswith("no known fault fits")
    assert words in evidence


def test_channels_are_found_in_either_layout():
    case = with_reference_outputs(
        single("MAX_POOL_2D", [Draw(0).tensor(F32, (1, 8, 5, 6)), 2, 1, 1, 1, 1, 0, True], result(F32))
    )
    assert "only the last 3 of 8 channels" in told(case, [added(np.s_[:, 5:])(compute(case)[0].copy())])[1]


def test_diagnosis_ends_when_its_time_does():
    fits, pattern = Diagnoser(seconds=0).diagnose(CONVOLUTION, faulty(CONVOLUTION, "pad-with-zero")[0])
    assert not fits
    assert pattern.startswith("there was no time to try every known fault")


def test_diagnosis_survives_an_exception_and_a_hang(monkeypatch):
    monkeypatch.setattr(search, "diagnose", lambda *_: 1 / 0)
    assert Diagnoser().diagnose(CONVOLUTION, []).pattern.startswith("not diagnosed: ZeroDivisionError")
    release, diagnoser = threading.Event(), Diagnoser(wait_seconds=0.01)
    monkeypatch.setattr(search, "diagnose", lambda *_: release.wait())
    before = threading.active_count()
    patterns = {diagnoser.diagnose(CONVOLUTION, []).pattern for _ in range(5)}
    left = threading.active_count() - before
    release.set()
    assert (patterns, left) == ({"not diagnosed: the reference takes too long"}, 2)


def test_other_failures_of_the_same_device_settle_ties_and_doubts_in_any_order():
    tie, slight = [Fit("a", 40, "like a"), Fit("b", 40, "like b")], [Fit("b", 3, "like b")]
    results = [failure(tie), failure(slight, "odd"), failure(tie[1:])]
    results += [failure(tie, device="e"), failure([Fit("c", 3, "like c")], "odd", device="e")]
    settled = ranked(results)
    assert [each.diagnosis for each in settled] == [("b", "a"), ("b",), ("b",), ("a", "b"), ()]
    assert [each.evidence.partition(";")[0] for each in settled] == [*["like b"] * 3, "like a", "odd"]
    assert ranked(results[::-1])[::-1] == settled == ranked(settled)


def test_slight_matches_add_up_only_where_they_are_the_rule():
    slight = [failure([Fit("a", 8, "like a")], "odd")] * 3
    assert ranked(slight)[0].diagnosis == ("a",)
    assert ranked(slight + [failure(pattern="odd")] * 3)[0].diagnosis == ()


def test_blank_outputs_name_a_fault_only_if_the_device_passes_other_cases():
    blank = [failure([Fit("a", 0, "like a")], "zeros")] * 2
    passed = [Result("spec", "other", "d", Status.PASS)] * 2
    assert [ranked(each)[0].diagnosis for each in (blank, blank + passed, blank[1:] + passed)] == [
        (),
        ("a",),
        (),
    ]
