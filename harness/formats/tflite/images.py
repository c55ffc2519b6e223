"""Layouts and windows. TFLite's image operators take NHWC alone, and pad by scheme alone."""

from harness.formats.tflite.builder import Builder, Inexpressible
from harness.formats.tflite.helpers import pad, transpose
from harness.ir import Tensor, TensorType
from harness.ir.attributes import Activation, Layout, Scheme, Window

_PADDING_CODES = {Scheme.SAME: 0, Scheme.VALID: 1}


def to_nhwc(g: Builder, image: Tensor, layout: Layout) -> Tensor:
    return transpose(g, image, (0, 2, 3, 1)) if layout is Layout.NCHW else image


def from_nhwc(g: Builder, image: Tensor, layout: Layout) -> Tensor:
    return transpose(g, image, (0, 3, 1, 2)) if layout is Layout.NCHW else image


def as_nhwc(declared: TensorType, layout: Layout) -> TensorType:
    if layout is Layout.NHWC:
        return declared
    if not declared.has_rank or 0 in declared.shape[1:]:
        raise Inexpressible("it cannot change the layout of an image whose shape is only known at run time")
    return declared.with_shape(layout.split(declared.shape))


def scheme_of(window: Window, image: Tensor) -> Scheme | None:
    """The scheme that puts a window in the same places on an NHWC image, if there is one."""
    if window.scheme:
        return window.scheme
    pixels = image.shape[1], image.shape[2]

    def places(w: Window) -> tuple[int, ...]:
        # Padding at the end matters only if it makes room for another window.
        return w.padding[0][0], w.padding[1][0], *w.positions(pixels)

    for scheme in (Scheme.VALID, Scheme.SAME):
        if places(Window.over(pixels, window.size, window.stride, scheme, window.dilation)) == places(window):
            return scheme
    return None


def padded(g: Builder, image: Tensor, window: Window, fill: float | None = None) -> tuple[Tensor, Scheme]:
    """An NHWC image and a scheme that, between them, have the window's padding."""
    if scheme := scheme_of(window, image):
        return image, scheme
    return pad(g, image, [(0, 0), *window.padding, (0, 0)], fill), Scheme.VALID


def window_fields(window: Window, scheme: Scheme, activation: Activation) -> dict[str, int]:
    """The fields that the options of convolutions and pools share."""
    return {
        "Padding": _PADDING_CODES[scheme],
        "StrideH": window.stride[0],
        "StrideW": window.stride[1],
        "FusedActivationFunction": activation,  # TFLite numbers them as NNAPI does
    }
