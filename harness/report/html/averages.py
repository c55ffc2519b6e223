"""An output that fails on average, though no element is beyond tolerance."""

import numpy as np

from harness.ir import Array, TensorType
from harness.judge.comparison import mean_excess
from harness.judge.strict import bias_of
from harness.judge.tolerance import Tolerance

_BINS = 16


def describe_average(
    want: Array, got: Array, tolerance: Tolerance, declared: TensorType | None
) -> dict[str, object] | None:
    """None if the averages are within their bounds too."""
    if tolerance.drift.largest:
        mean = mean_excess(want, got, tolerance)
        is_within = mean <= tolerance.drift.mean
        return None if is_within else {"kind": "drift", "mean": mean, "bound": tolerance.drift.mean}
    if tolerance.bias is None or declared is None or not (bias := bias_of(want, got, declared)):
        return None
    if max(abs(bias.upward), abs(bias.outward)) <= tolerance.bias:
        return None
    values, results = (each.ravel()[bias.counted].astype(np.int64) for each in (want, got))
    return {
        "kind": "bias",
        "count": values.size,
        "upward": bias.upward,
        "outward": bias.outward,
        "bound": tolerance.bias,
        "zeroPoint": declared.zero_point,
        "bins": _by_value(values, results - values),
    }


def _by_value(values: Array, errors: Array) -> list[tuple[int, int, int, float]]:
    """For each stretch of the expected values: its ends, its count and its mean error."""
    least, most = int(values.min()), int(values.max())
    width = (most - least) // _BINS + 1
    bins = (values - least) // width
    counts, sums = np.bincount(bins), np.bincount(bins, errors)
    return [
        (start, min(start + width - 1, most), int(count), round(float(total / max(count, 1)), 3))
        for start, count, total in zip(range(least, most + 1, width), counts, sums, strict=True)
    ]
