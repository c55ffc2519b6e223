"""Turns a picture into the values of a model's input."""

import numpy as np

from harness.errors import InputError
from harness.ir import Array, Operand
from harness.models.options import ImageOptions

SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".gif", ".webp", ".tif", ".tiff", ".ppm", ".pgm")

_MODES = {1: "L", 3: "RGB", 4: "RGBA"}


def read_image(path: str, operand: Operand, options: ImageOptions) -> Array:
    """In the input's shape: real values, or stored ones where they are the pixels. Raises `InputError`."""
    declared = operand.type
    shape = declared.shape[len(declared.shape) == 4 and declared.shape[0] == 1 :]
    # An extent that a model leaves open is 1.
    if len(shape) != 3 or _MODES.keys().isdisjoint((shape[0], shape[2])) or shape.count(1) > 1:
        raise InputError(
            f'it is an image, but input "{operand.name}" has the shape {list(declared.shape)}, and an image '
            "needs [1, height, width, channels] or [1, channels, height, width]; see --input-shape"
        )
    channels_last = shape[2] in _MODES and not (shape[0] in _MODES and shape[0] != shape[1] == shape[2])
    height, width, channels = shape if channels_last else (*shape[1:], shape[0])
    if not {len(options.mean), len(options.std)} <= {0, 1, channels}:
        raise InputError(f'--image-mean and --image-std need one number, or {channels} for "{operand.name}"')
    values = _pixels(path, (width, height), _MODES[channels], options.fit).reshape(height, width, channels)
    kind = declared.kind
    if options.mean or options.std or kind.is_float or (kind.is_quantized and kind.itemsize > 1):
        values = (values / 255 - np.array(options.mean or 0)) / np.array(options.std or 1)
    else:
        values = values.astype(np.int16) - (128 if kind.dtype == np.int8 else 0)
    return np.asarray(values if channels_last else values.transpose(2, 0, 1)).reshape(declared.shape)


def _pixels(path: str, size: tuple[int, int], mode: str, fit: str) -> Array:
    from PIL import Image, ImageOps, UnidentifiedImageError

    try:
        with Image.open(path) as stored:
            image = ImageOps.exif_transpose(stored)
            if image.mode.startswith("I"):  # 16 bits, which `convert` would clip
                image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
            image = image.convert(mode)
    except UnidentifiedImageError:
        raise InputError("it is not an image that Pillow reads; save it as PNG or JPEG") from None
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"cannot read the image: {getattr(error, 'strerror', None) or error}") from None
    bilinear = Image.Resampling.BILINEAR
    return np.asarray(ImageOps.fit(image, size, bilinear) if fit == "crop" else image.resize(size, bilinear))
