"""Other places to read an image at, and other values beyond its edge."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from harness.diagnosis.alternatives.base import Alternative, Site, holding
from harness.ir import Array, Tensor
from harness.ir.attributes import Layout, Pair, Sampling, Window
from harness.ir.traits import Arithmetic, Feature
from harness.reference import Machine

_ROUNDINGS: dict[str, Callable[[Array], Array]] = {
    "rounded to the nearest pixel": lambda x: np.floor(x + 0.5),
    "rounded to the nearest pixel, ties down": lambda x: np.ceil(x - 0.5),
    "rounded down": np.floor,
    "rounded up": np.ceil,
}


def alternatives(site: Site) -> Iterator[Alternative]:
    if isinstance(window := site.fields.get("window"), Window) and site.data is not None:
        yield from _windows(site, window, site.data)
    if site.op.has("sampling"):
        for how, rounding in _ROUNDINGS.items():
            yield Alternative(f"with each position {how}", site.changed(_Rounding(rounding)))
    if site.data is not None:
        yield from _fillings(site, site.data)


def _windows(site: Site, old: Window, x: Tensor) -> Iterator[Alternative]:
    layout: Layout = site.fields["layout"]
    image, wanted = (layout.split(shape)[1:3] for shape in (x.shape, site.roles.results[0].shape))
    slides = old.positions(image) == wanted  # a transposed convolution's goes over its output
    for words, window in _other_windows(old, image, site.op.weights_input is None):
        if window != old:
            yield Alternative(
                words, site.changed(window=_filling(window, image, wanted) if slides else window)
            )
    for name, weights in site.tensors.items():
        if weights is not x and weights.rank == 4:
            flipped, turned = (
                weights.values[:, ::-1, ::-1],
                weights.values.swapaxes(1, 2).reshape(weights.shape),
            )
            yield Alternative(
                f"with `{name}` turned round", site.changed(**{name: holding(weights, flipped)})
            )
            words = f"with the height and width of `{name}` exchanged"
            yield Alternative(words, site.changed(**{name: holding(weights, turned)}))


def _other_windows(old: Window, image: Pair, is_sized: bool) -> Iterator[tuple[str, Window]]:
    for name in ("dilation", "stride", *(["size"] if is_sized else [])):
        height, width = getattr(old, name)
        noun = "window" if name == "size" else name
        pairs = {
            f"with the {noun} ignored": (1, 1),
            f"with the {noun}'s height and width exchanged": (width, height),
            f"with the {noun}'s height used for both": (height, height),
            f"with the {noun}'s width used for both": (width, width),
        }
        for words, pair in pairs.items():
            yield words, (new := replace(old, **{name: pair}))  # type: ignore[arg-type]
            if old.scheme:  # the padding may be derived before the mistake, or after it
                yield words, Window.over(image, new.size, new.stride, old.scheme, new.dilation)
    rows, columns = old.padding
    (top, bottom), (left, right) = old.padding
    paddings = {
        "with the padding all put after the image": ((0, top + bottom), (0, left + right)),
        "with the padding's two sides exchanged": ((bottom, top), (right, left)),
        "with the padding's height and width exchanged": (columns, rows),
        "with the padding's height used for both": (rows, rows),
        "with the padding's width used for both": (columns, columns),
        "with the top padding ignored": ((0, top + bottom), columns),
        "with the left padding ignored": (rows, (0, left + right)),
        "with half a window of padding": ((old.span[0] // 2,) * 2, (old.span[1] // 2,) * 2),
    }
    for words, padding in paddings.items():
        yield words, replace(old, padding=padding)
    if old.scheme:
        undilated = Window.over(image, old.size, old.stride, old.scheme)
        yield "with the padding derived without the dilation", replace(old, padding=undilated.padding)


def _filling(window: Window, image: Pair, wanted: Pair) -> Window:
    """With enough padding after the image to fill the output, as a driver does."""
    rows, columns = (
        (before, max((wanted[i] - 1) * window.stride[i] + window.span[i] - image[i] - before, 0))
        for i, (before, _) in enumerate(window.padding)
    )
    return replace(window, padding=(rows, columns))


def _fillings(site: Site, x: Tensor) -> Iterator[Alternative]:
    traits, window = site.op.traits, site.fields.get("window")
    is_centered = Feature.PADS in traits.features and not traits.moves_data
    pads = any(map(any, window.padding)) if window else site.op.has("paddings")
    if not pads or not (is_centered or traits.moves_data or traits.arithmetic is Arithmetic.SELECT):
        return
    values: dict[str, float] = {"a real 0": x.zero_point}
    if x.kind.is_quantized:
        low, high = x.kind.bounds
        values |= {"a stored 0": 0, "the greatest value": high, "the least value": low}
        values["the negated zero point"] = -x.zero_point
    for gist, value in values.items():
        machine = _Filling(value - x.zero_point if is_centered else value)
        words = f"with the padding filled with {value}" + (f", {gist}" if x.kind.is_quantized else "")
        yield Alternative(words, site.changed(machine), f"padding filled with {gist.removeprefix('a ')}")
    yield Alternative("with the edge repeated into the padding", site.changed(_Filling(None)))


class _Filling(Machine):
    def __init__(self, value: float | None) -> None:
        super().__init__()
        self._value = value

    def pad(self, values: Array, amounts: Sequence[Sequence[int]], fill: float) -> Array:
        if self._value is None:
            return np.pad(values, np.array(amounts), "edge")
        return super().pad(values, amounts, self._value)


class _Rounding(Machine):
    """Copies a pixel, even where it should interpolate."""

    def __init__(self, rounded: Callable[[Array], Array]) -> None:
        super().__init__()
        self._rounded = rounded

    def sample_positions(self, extent: int, size: int, sampling: Sampling, nearest: bool) -> Array:
        positions = self._rounded(super().sample_positions(extent, size, sampling, nearest=False))
        return np.asarray(positions.clip(0, extent - 1).astype(np.int64 if nearest else np.float32))
