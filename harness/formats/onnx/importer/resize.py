"""Resizing. Where no operation of ours samples the same points, each axis gathers and weighs its own."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from harness.formats.onnx.importer.common import NHWC, gathered, moved, reshaped, total, where
from harness.formats.onnx.importer.context import ImportContext, Value, plain, require
from harness.formats.onnx.importer.registry import imports
from harness.ir import Array
from harness.ir.attributes import Sampling
from harness.ir.signature import BOOL8
from harness.reference import Machine

_CROP = "tf_crop_and_resize"
_TRANSFORMS = (
    *("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel"),
    *("align_corners", "asymmetric", "tf_half_pixel_for_nn", _CROP),
)
_ROUNDINGS: dict[str, Callable[[Array], Array]] = {
    "round_prefer_floor": lambda x: np.ceil(x - 0.5),
    "round_prefer_ceil": lambda x: np.floor(x + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
}
# The operands `align corners` and `half pixel centers`.
_FLAGS = {Sampling.ORIGIN: (), Sampling.ALIGN_CORNERS: (True, False), Sampling.HALF_PIXEL: (False, True)}


class _Axis(NamedTuple):
    number: int
    extent: int
    scale: float
    positions: Array  # of the result's elements among the input's; whole ones if the mode is `nearest`
    outside: Array  # where a crop has left the input


@imports("Resize", "Upsample", parameters=[1, 2, 3], quantized=True)
def resize(s: ImportContext) -> Value:
    x, mode = s.input(0), s.choice("mode", "nearest", "linear", "cubic")
    require(x.size and s.out.size, "it is empty")
    require(mode == "nearest" or s.qdq or x.kind.is_float, "it interpolates integers")
    axes = _axes(s, mode == "nearest")
    changed = [axis for axis in axes if not np.array_equal(axis.positions, np.arange(axis.extent))]
    is_smoothed = s.flag("antialias") and any(axis.scale < 1 for axis in axes)
    is_cropped = any(axis.outside.any() for axis in axes)
    is_planar = x.rank == 4 and all(axis.number >= 2 for axis in changed) and not x.kind.is_integer
    if is_planar and x.kind is not BOOL8 and mode != "cubic" and not is_smoothed and not is_cropped:
        for sampling, flags in _FLAGS.items():
            if all(_samples_as(axis, sampling, mode == "nearest") for axis in axes[2:]):
                operation = "RESIZE_NEAREST_NEIGHBOR" if mode == "nearest" else "RESIZE_BILINEAR"
                y = s.emit(operation, moved(x, 1, 3), *s.out.shape[:1:-1], NHWC, *flags, out=s.out)
                return moved(y, 3, 1)
    if mode != "nearest" or is_cropped:
        s.widen()
    x = s.input(0)
    for axis in changed:
        x = gathered(x, axis.number, axis.positions) if mode == "nearest" else _interpolated(x, axis, mode)
    for axis in axes:
        if axis.outside.any():
            outside = s.constant(plain(BOOL8), axis.outside.reshape(-1, *[1] * (x.rank - 1 - axis.number)))
            x = where(outside, s.real("extrapolation_value"), x)
    return x


def _samples_as(axis: _Axis, sampling: Sampling, nearest: bool) -> bool:
    ours = Machine().sample_positions(axis.extent, len(axis.positions), sampling, nearest)
    last = axis.extent - 1
    return np.allclose(ours.clip(0, last), axis.positions.clip(0, last), rtol=3e-7, atol=1e-6)


def _scales(s: ImportContext, named: list[int]) -> list[float]:
    if scales := s.reals("scales", at=1 if s.opset < 11 else 2):
        return scales
    scales = [
        size / s.input(0).shape[axis] for axis, size in zip(named, s.integers("sizes", at=3), strict=True)
    ]
    policy = s.choice("keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller")
    return scales if policy == "stretch" else [(min if policy == "not_larger" else max)(scales)] * len(scales)


def _axes(s: ImportContext, nearest: bool) -> list[_Axis]:
    x, is_old = s.input(0), s.opset < 11
    named = s.axes(x.rank) or list(range(x.rank))
    scales = dict(zip(named, _scales(s, named), strict=True))
    require(all(0 < scale < math.inf for scale in scales.values()), "one of its scales is not above 0")
    transform = "asymmetric" if is_old else s.choice("coordinate_transformation_mode", *_TRANSFORMS)
    roi = s.reals("roi", at=1) if transform == _CROP else [0.0] * len(named) + [1.0] * len(named)
    crops = dict(zip(named, zip(roi[: len(named)], roi[len(named) :], strict=True), strict=True))
    axes = []
    for number, (extent, size) in enumerate(zip(x.shape, s.out.shape, strict=True)):
        scale, crop = scales.get(number, 1.0), crops.get(number, (0.0, 1.0))
        s.reserve(size)
        is_kept = (scale, size, crop) == (1, extent, (0, 1))
        positions = _positions("asymmetric" if is_kept else transform, extent, size, scale, crop)
        outside = ((positions < 0) | (positions > extent - 1)) & (transform == _CROP)
        if nearest:
            rounding = ("ceil" if scale < 1 else "floor") if is_old else s.choice("nearest_mode", *_ROUNDINGS)
            positions = _ROUNDINGS[rounding](positions).clip(0, extent - 1)
        axes.append(_Axis(number, extent, scale, positions, outside))
    return axes


def _positions(transform: str, extent: int, size: int, scale: float, crop: tuple[float, float]) -> Array:
    """They are float32, as in ONNX Runtime, since its rounding decides which element is the nearest."""
    steps, (start, end), last = np.arange(size, dtype=np.float32), np.array(crop, np.float32), extent - 1
    if transform in (_CROP, "align_corners"):
        if size == 1:
            return steps + ((start + end) * last / 2 if transform == _CROP else 0)
        return np.asarray(start * last + steps * (end - start) * last / (size - 1))
    if transform == "asymmetric" or (transform == "pytorch_half_pixel" and size == 1):
        return steps / scale
    centers = (steps + 0.5) / scale
    if transform == "half_pixel_symmetric":
        centers += extent / 2 * (1 - size / (scale * extent))
    return centers if transform == "tf_half_pixel_for_nn" else centers - 0.5


def cubic_pieces(a: float) -> tuple[list[float], list[float]]:
    """Keys' weight of an element by its distance, as polynomials for up to 1 and from 1 to 2."""
    return [a + 2, -a - 3, 0, 1], [a, -5 * a, 8 * a, -4 * a]


def _interpolated(x: Value, axis: _Axis, mode: str) -> Value:
    s, positions = x.context, axis.positions.astype(np.float64)[:, None]
    stretch = min(axis.scale, 1) if s.flag("antialias") else 1
    reach = math.ceil((2 if mode == "cubic" else 1) / stretch)
    s.reserve(len(positions), 2 * reach)
    places = np.floor(positions) + np.arange(1 - reach, 1 + reach)
    distance = np.abs(places - positions) * stretch
    weights = np.maximum(1 - distance, 0)
    if mode == "cubic":
        pieces = [np.polyval(each, distance) for each in cubic_pieces(s.real("cubic_coeff_a", -0.75))]
        weights = np.select([distance <= 1, distance < 2], pieces)
    if s.flag("exclude_outside"):
        weights *= (places >= 0) & (places < axis.extent)
    sums = weights.sum(1, keepdims=True)
    shares = x.like(weights / np.where(sums == 0, 1, sums))
    taps = gathered(x, axis.number, places.clip(0, axis.extent - 1))
    shares = reshaped(shares, *shares.shape, *[1] * (x.rank - 1 - axis.number))
    return total(taps * shares, axis.number + 1, keep=False)
