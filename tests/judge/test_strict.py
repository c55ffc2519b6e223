import numpy as np
import pytest

from harness.errors import ConfigError
from harness.ir.signature import F32, I8, I32, U8
from harness.judge import compare
from tests.support.cli import run, write_spec
from tests.support.graphs import entry, expected, single, tensor

# 2,000 unsaturated values, half on each side of the zero point.
RAMP = np.tile(np.r_[60:100, 101:141], 25)
TOWARD_ZERO = -np.sign(RAMP - 100)


def case_of(operation, values=RAMP, kind=U8, given_scale=2.0, **flags):
    quantization = (2.0, 100) if kind.is_quantized else ()
    x = tensor(kind, values, *((given_scale, 100) if quantization else ()))
    return single(operation, [x], expected(kind, values, *quantization), **flags)


def verdicts(case, error, overrides=()):
    want = case.outputs[0].array()
    got = [(want + np.asarray(error)).astype(want.dtype)]
    return [compare(case, got, profile, overrides).message for profile in ("cts", "strict")]


def share(fraction):
    """1 for this fraction of the elements, spread evenly."""
    return (np.arange(RAMP.size) * 37 % 100 < fraction * 100).astype(int)


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (1, "1.00 of a step high"),
        (-share(0.41), "0.41 of a step low"),
        (TOWARD_ZERO * share(0.5), "0.50 of a step toward the zero point"),
        (-TOWARD_ZERO, "1.00 of a step away from the zero point"),
    ],
)
def test_a_bias_passes_cts_and_fails_strict(error, words):
    cts, strict = verdicts(case_of("MUL"), error)
    assert cts == ""
    assert f"is biased: its 2,000 unsaturated elements are {words} on average (±0.40)" in strict


@pytest.mark.parametrize("error", [share(0.39), np.resize([1, -1], RAMP.size)])
def test_a_small_or_balanced_error_passes(error):
    assert verdicts(case_of("MUL"), error) == ["", ""]


def test_bias_needs_1024_unsaturated_elements_and_clamped_ones_do_not_hide_it():
    assert verdicts(case_of("MUL", RAMP[:1023]), 1) == ["", ""]
    above = np.tile(np.r_[101:165], 16)
    padded = np.r_[above, [100] * 5000, [255] * 5000]  # at RELU's bound, and at the type's
    assert "its 1,024 unsaturated" in verdicts(case_of("MUL", padded), np.r_[[1] * 1024, [0] * 10_000])[1]


def test_mean_may_truncate_but_not_be_a_whole_step_off():
    assert verdicts(case_of("MEAN"), -share(0.5)) == ["", ""]
    assert "is biased" in verdicts(case_of("MEAN"), -1)[1]


@pytest.mark.parametrize(
    ("case", "error", "is_exact"),
    [
        (case_of("ARGMAX", [3], I32), 1, True),
        (case_of("MUL", [3], I32), 1, True),
        (case_of("CAST", [3], I32, relaxed=True), 1, False),
        (case_of("CONCATENATION", [3], I8), 1, True),
        (case_of("CONCATENATION", [3], I8, given_scale=1.0), 1, False),
        (case_of("RESHAPE", [3], F32), 1e-6, True),
        (case_of("RESHAPE", [3], F32, relaxed=True), 1e-3, False),
        (case_of("EXP", [3], F32), 1e-6, False),
    ],
)
def test_what_is_not_rounded_must_be_exact(case, error, is_exact):
    cts, strict = verdicts(case, error)
    assert (cts, bool(strict)) == ("", is_exact)


def overrides(text):
    return entry(f"{{tolerances: [{text}]}}").overrides


def test_an_override_is_for_its_operation_and_type_alone():
    wider = overrides("{operation: MUL, type: uint8, atol: 2, bias: 2, reason: known}")
    assert verdicts(case_of("MUL"), 2, wider) == ["", ""]
    assert all(verdicts(case_of("MUL"), 3, wider))
    assert all(verdicts(case_of("ADD"), 2, wider))
    assert all(verdicts(case_of("MUL", [3], I8), 2, wider))
    assert all(verdicts(case_of("MUL", [3]), 1, overrides("{operation: MUL, atol: 0, reason: it is exact}")))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{operation: MUL, atol: 2}", 'needs its "reason"'),
        ("{operation: MUL, reason: r}", "needs one of atol, rtol, bias"),
        ("{operation: MULL, atol: 2, reason: r}", 'did you mean "MUL"'),
        ("{operation: MUL, type: unit8, atol: 2, reason: r}", 'did you mean "uint8"'),
        ("{operation: MUL, atol: -1, reason: r}", "must be a number"),
    ],
)
def test_a_wrong_override(text, message):
    with pytest.raises(ConfigError, match=message):
        overrides(text)


def test_a_run_shows_an_override_with_its_reason(tmp_path):
    config = "d: {backend: reference, tolerances: [{operation: MAXIMUM, atol: 2, reason: an old DSP}]}"
    done = run(tmp_path, write_spec(tmp_path / "a.mod.py", [5, 22]), "--device", "d", config=config)
    assert done.code == 0
    assert "MAXIMUM: atol 2: an old DSP" in done.stdout
    assert "an old DSP" in (done.folder / "index.html").read_text()
