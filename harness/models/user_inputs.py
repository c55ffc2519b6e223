"""Reads the input values that a user gives with `--input`."""

import contextlib
import itertools
import math
import operator
import os
import re
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NoReturn

import numpy as np

from harness import limits
from harness.errors import InputError
from harness.formats.input_shapes import input_position
from harness.ir import Array, Operand, Shape
from harness.models import images
from harness.models.options import ModelOptions
from harness.reference.fixed_point import round_half_away

_ARRAY_SUFFIXES = (".npy", ".npz")


def read_given(options: ModelOptions, inputs: Sequence[Operand]) -> dict[int, list[Array]]:
    """The samples for each input that is given, by its position. All have as many. Raises `InputError`."""
    given: dict[int, list[Array]] = {}
    for flag in options.inputs:
        name, path = name_and_path(flag)
        earlier, here = set(given), ""
        try:
            for file in files_of(path) or _no_files(path):
                here = "" if file == path else f"{Path(file).name}: "
                for position, samples in _read(name, file, inputs, earlier, options).items():
                    given.setdefault(position, []).extend(samples)
                _check_size(given)
        except InputError as error:
            raise InputError(f"--input {flag}: {here}{error}") from None
    if len(counts := sorted({len(samples) for samples in given.values()})) > 1:
        raise InputError(f"--input gives {counts[0]} samples of one input and {counts[-1]} of another")
    if (options.image_fit or options.image_mean or options.image_std) and not any(
        _is_image(file) for flag in options.inputs for file in files_of(name_and_path(flag)[1])
    ):
        raise InputError("the --image- flags are for images, and --input gives none")
    return given


def shapes_given(flags: Sequence[str]) -> list[tuple[str, Shape]]:
    """Each array's shape, with the name of its input. `read_given` complains of a bad file."""
    with contextlib.suppress(InputError):
        firsts = ((name, file) for name, path in map(name_and_path, flags) for file in files_of(path)[:1])
        arrays = (_arrays(name, file, False) for name, file in firsts if not _is_image(file))
        return [(name, values.shape) for each in arrays for name, values in each]
    return []


def files_of(path: str) -> list[str]:
    """The file itself, or the arrays and images in and below a folder, with 2 before 10."""
    if not os.path.isdir(path):  # noqa: PTH112 (Path's own raises for an overlong path)
        return [path]
    found = (
        str(file)
        for file in Path(path).rglob("*")
        if file.suffix.lower() in _ARRAY_SUFFIXES + images.SUFFIXES
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
        and not file.is_dir()
    )
    return sorted(found, key=lambda name: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name))


def _no_files(path: str) -> NoReturn:
    if not os.access(path, os.R_OK | os.X_OK):
        raise InputError("cannot read this folder")
    raise InputError("this folder holds no .npy or .npz file and no image")


def _is_image(path: str) -> bool:
    return path.lower().endswith(images.SUFFIXES)


def _read(
    name: str, file: str, inputs: Sequence[Operand], taken: set[int], options: ModelOptions
) -> dict[int, list[Array]]:
    """The samples in one file."""
    found: dict[int, list[Array]] = {}

    def position_of(name: str) -> int:
        return input_position(name, [x.name for x in inputs], {*taken, *found}, options.signature)

    if _is_image(file):
        operand = inputs[position := position_of(name)]
        return {position: _samples(images.read_image(file, operand, options.images), operand)}
    for each, values in _arrays(name, file, len(inputs) == 1):
        position = position_of(each)
        found[position] = _samples(values, inputs[position])
    return found


def _check_size(given: Mapping[int, Sequence[Array]]) -> None:
    if sum(len(samples) * samples[0].nbytes for samples in given.values()) > limits.SAMPLE_BYTES:
        limit = limits.in_mib(limits.SAMPLE_BYTES)
        raise InputError(f"the samples are over the limit of {limit} together; give them in several runs")


def name_and_path(flag: str) -> tuple[str, str]:
    name, _, path = ("", "", flag) if os.path.lexists(flag) or "=" not in flag else flag.partition("=")
    return name, path


def _arrays(name: str, path: str, has_one_input: bool) -> list[tuple[str, Array]]:
    """Each array with the name of its input, or with none if it is for the next one."""
    arrays = _load(path)
    if len(arrays) == 1 and (name or has_one_input):  # whatever the array is called
        return [(name, values) for values in arrays.values()]
    if name:
        raise InputError(f"it holds {len(arrays)} arrays, so leave the input's name out")
    return [("" if key.startswith("arr_") else key, values) for key, values in arrays.items()]


def _load(path: str) -> dict[str, Array]:
    if not os.path.isfile(path):  # noqa: PTH113 (Path's own raises for an overlong path)
        raise InputError("no such file")
    try:
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return {"arr_0": loaded}
        with loaded:
            if sum(entry.file_size for entry in loaded.zip.infolist()) > limits.CASE_FILE_BYTES:
                raise InputError(f"unpacked, it is over the limit of {limits.in_mib(limits.CASE_FILE_BYTES)}")
            arrays = {key: np.asarray(loaded[key]) for key in loaded.files}
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror or error}") from None
    except InputError:
        raise
    except Exception:  # NumPy has no one error for a damaged file
        kind = "npz" if zipfile.is_zipfile(path) else "npy"
        raise InputError(f"it is not a whole .{kind} file of numbers; write it with numpy.save") from None
    if not arrays:
        raise InputError("it holds no array")
    return arrays


def _samples(values: Array, operand: Operand) -> list[Array]:
    """A first axis beyond the input's own, or in place of its batch of 1, counts samples."""
    shape = operand.type.shape
    if not values.size or not (_merges_into(values.shape, shape) or _merges_into(values.shape[1:], shape)):
        raise InputError(f'it has shape {list(values.shape)}, but input "{operand.name}" has {list(shape)}')
    _check_size({0: [values]})
    return list(_stored(np.asarray(values), operand).reshape(values.size // math.prod(shape), *shape))


def _merges_into(given: Shape, declared: Shape) -> bool:
    """NNAPI has few operations above rank 4, so an importer may have merged neighbouring axes."""
    have, want = ({1, *itertools.accumulate(shape, operator.mul)} for shape in (given, declared))
    return want <= have and max(want) == max(have)


def _stored(values: Array, operand: Operand) -> Array:
    """For a quantised input, floats are real values and integers are stored ones."""
    declared, wrong = (
        operand.type,
        f'it holds {values.dtype}, but input "{operand.name}" is {operand.type.kind}',
    )
    kind = declared.kind
    if values.dtype.kind not in "biuf":
        raise InputError(wrong)
    if kind.is_float:
        with np.errstate(over="ignore"):
            return values.astype(kind.dtype)
    low, high = (0, 1) if kind.dtype.kind == "b" else kind.bounds
    if kind.is_quantized and values.dtype.kind == "f":
        if np.isnan(values).any():
            raise InputError(f'it holds NaN, which quantised input "{operand.name}" cannot')
        steps = round_half_away(np.clip(values.astype(np.float64) / declared.scale, -1e9, 1e9))
        return np.asarray(np.clip(steps + declared.zero_point, low, high), kind.dtype)
    if not ((values >= low) & (values <= high) & (values == np.rint(values.astype(np.float64)))).all():
        advice = ", or real values as floats" if kind.is_quantized else ""
        raise InputError(f"{wrong}; give whole numbers from {low} to {high}{advice}")
    return values.astype(kind.dtype)
