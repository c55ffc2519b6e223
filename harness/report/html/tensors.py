"""One output of a failure: heat maps by channel, a histogram of its errors, and its worst elements."""

from collections.abc import Iterable, Sequence

import numpy as np

from harness.ir import Array, TensorType
from harness.judge.comparison import wrong_elements
from harness.judge.tolerance import Tolerance
from harness.report.html.averages import describe_average

_WINDOW = 24  # a heat map's rows and columns
_ELEMENTS_SHOWN = 2400
_CHANNELS_SHOWN = 16
_WORST_SHOWN = 10
_VALUES_SHOWN = 64
# The least error of each bar, after the one for no error.
_STEP_EDGES = (1, 2, 3, 4, 10, 30, 100, 1000)
_ULP_EDGES = (1, 2, 10, 100, 10**4, 10**6)


def describe_output(
    expected: Array | None,
    actual: Array | None,
    tolerance: Tolerance | None,
    channels_first: bool,
    declared: TensorType | None = None,
) -> dict[str, object]:
    """Without a tolerance, any difference is marked. What cannot be compared is only listed."""
    if expected is None or actual is None or not _comparable(expected, actual):
        return {"sides": [("Expected", *_listing(expected)), ("Actual", *_listing(actual))]}
    pair = np.atleast_1d(expected.reshape(actual.shape), actual)
    want, got = (each.view(np.uint8) if each.dtype.kind == "b" else each for each in pair)
    with np.errstate(all="ignore"):
        described = _compared(want, got, tolerance, channels_first) | {"type": _type(actual)}
        if tolerance and not described["wrong"]:  # only then does the judge look at the averages
            described["average"] = describe_average(want, got, tolerance, declared)
    return described


def _comparable(expected: Array, actual: Array) -> bool:
    """An expected output of unknown rank is kept flat."""
    fits = expected.shape in (actual.shape, (actual.size,))
    return fits and expected.dtype == actual.dtype and actual.size > 0


def _type(values: Array) -> str:
    return f"{values.dtype} {list(values.shape)}"


def _listing(values: Array | None) -> tuple[str, str]:
    if values is None:
        return "not kept", ""
    more = " ..." if values.size > _VALUES_SHOWN else ""
    return _type(values), _words(values.flat[:_VALUES_SHOWN]) + more or "no elements"


def _words(values: Iterable[object]) -> str:
    """As text, since JSON has no NaN, and a float32 would grow digits."""
    return " ".join(map(str, values))


def _compared(
    want: Array, got: Array, tolerance: Tolerance | None, channels_first: bool
) -> dict[str, object]:
    wrong, excess = wrong_elements(want, got, tolerance or Tolerance())
    errors = _errors(want, got)
    badness = np.where(wrong, excess, -1.0)
    places = np.flatnonzero(wrong)
    worst = places[np.argsort(-badness.flat[places], kind="stable")[:_WORST_SHOWN]]
    return {
        "tolerance": str(tolerance or "unknown, so any difference is marked"),
        "unit": "ULPs" if got.dtype.kind == "f" else "steps",
        "size": got.size,
        "wrong": len(places),
        "histogram": _histogram(errors, wrong, _ULP_EDGES if got.dtype.kind == "f" else _STEP_EDGES),
        "worst": [
            (
                _index(place, got.shape),
                str(want.flat[place]),
                str(got.flat[place]),
                _signed(errors.flat[place]),
            )
            for place in worst
        ],
        "ranges": [_range(each) for each in (want, got, _difference(want, got))],
        # With no element beyond tolerance, the maps still go where the errors are.
        **_maps(want, got, wrong, badness if len(places) else np.abs(errors), channels_first),
    }


def _difference(want: Array, got: Array) -> Array:
    return (
        np.where(got == want, 0, got.astype(np.float64) - want)
        if got.dtype.kind == "f"
        else _errors(want, got)
    )


def _range(values: Array) -> tuple[list[str], int]:
    """The ends of the finite values, and how many others there are."""
    finite = values[np.isfinite(values)]
    return [str(finite.min()), str(finite.max())] if finite.size else [], values.size - finite.size


def _index(place: int, shape: tuple[int, ...]) -> list[int]:
    return list(map(int, np.unravel_index(place, shape)))


def _signed(error: float) -> str:
    return f"{error:+,.0f}" if np.isfinite(error) else "not finite"


def _errors(want: Array, got: Array) -> Array:
    """Signed, in steps or in the floats that lie between. It is NaN where one side is not finite."""
    if got.dtype.kind != "f":
        exact = object if got.itemsize == 8 else np.int64  # a float64 would lose an int64's last bits
        return np.asarray(got.astype(exact) - want.astype(exact), np.float64)
    same = (got == want) | (np.isnan(got) & np.isnan(want))
    apart = np.where(np.isfinite(got) & np.isfinite(want), _ordinal(got) - _ordinal(want), np.nan)
    return np.where(same, 0.0, apart)


def _ordinal(floats: Array) -> Array:
    return np.asarray(np.copysign(np.abs(floats).view(f"u{floats.itemsize}").astype(np.float64), floats))


def _histogram(errors: Array, wrong: Array, edges: Sequence[int]) -> list[tuple[str, int, int]]:
    """Each bar's label, and its counts within tolerance and beyond it."""
    finite = np.isfinite(errors)
    bars = np.searchsorted(edges, np.abs(errors[finite]), side="right") * np.sign(errors[finite]).astype(int)
    within, beyond = bars[~wrong[finite]], bars[wrong[finite]]
    histogram = [
        (_label(bar, edges), int(np.sum(within == bar)), int(np.sum(beyond == bar)))
        for bar in range(int(bars.min(initial=-2)), int(bars.max(initial=2)) + 1)
    ]
    return histogram if finite.all() else [*histogram, ("NaN, ∞", 0, int(np.sum(~finite)))]


def _label(bar: int, edges: Sequence[int]) -> str:
    if not bar:
        return "0"
    least = edges[abs(bar) - 1]
    size = f"{least // 10**6}M" if least >= 10**6 else f"{least // 1000}k" if least >= 1000 else str(least)
    return f"{'+' if bar > 0 else '-'}{size}"


def _maps(want: Array, got: Array, wrong: Array, badness: Array, channels_first: bool) -> dict[str, object]:
    """The worst channels, each through one window round the worst element."""
    places: Array = np.arange(got.size).reshape(got.shape)
    axis = None if got.ndim < 3 else 1 if channels_first and got.ndim == 4 else got.ndim - 1
    if axis is not None:
        places = np.moveaxis(places, axis, 0)
    planes = places.reshape(len(places) if got.ndim >= 3 else 1, -1, places.shape[-1])
    _, height, width = planes.shape
    bad = badness.ravel()[planes]
    counts = np.count_nonzero(wrong.ravel()[planes], axis=(1, 2))
    worst, row, column = _index(int(np.argmax(bad)), bad.shape)
    window = planes[:, _around(row, height), _around(column, width)]
    others = (int(each) for each in np.argsort(-counts, kind="stable") if each != worst)
    shown = [worst, *others][: min(_CHANNELS_SHOWN, _ELEMENTS_SHOWN // window[0].size)]
    channels = [
        {
            "channel": channel,
            "wrong": int(counts[channel]),
            "expected": _words(want.flat[window[channel].ravel()]),
            "actual": _words(got.flat[window[channel].ravel()]),
            "marked": "".join(map(str, wrong.flat[window[channel].ravel()].astype(int))),
            "starts": window[channel, :, 0].tolist(),
        }
        for channel in sorted(shown)
    ]
    return {
        "shape": got.shape,
        "channelAxis": axis,
        "channels": channels,
        "channelCount": len(planes),
        "worstChannel": worst,
        "columns": min(width, _WINDOW),
        "stride": int(planes[0, 0, 1] - planes[0, 0, 0]) if width > 1 else 1,
        "isCropped": window.shape != planes.shape,
    }


def _around(centre: int, extent: int) -> slice:
    start = max(min(centre - _WINDOW // 2, extent - _WINDOW), 0)
    return slice(start, start + _WINDOW)
