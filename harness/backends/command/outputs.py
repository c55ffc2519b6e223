"""Reads the `.npy` files that a program left, trusting nothing in them. The judge checks shapes and types."""

import math
import os
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy

from harness import limits
from harness.backends.base import Ending
from harness.ir import Array, Job

# An output in a wider type is still read, so that the judge can say what is wrong with it.
_WIDEST_ELEMENT = 16


class BadOutput(Exception):
    def __init__(self, problem: str, ending: Ending = Ending.ERROR) -> None:
        super().__init__(problem)
        self.ending = ending


def read_outputs(folder: Path, job: Job) -> list[Array]:
    """One array for each of the job's outputs. Raises `BadOutput`."""
    main, arrays = job.graphs[0], []
    for position, (index, room) in enumerate(zip(main.outputs, job.capacities, strict=True)):
        path, output = folder / f"{position}.npy", main.operands[index]
        try:
            arrays.append(_read(path, output.type.kind.dtype, room))
        except BadOutput as error:
            raise BadOutput(f'{path.name}, for output "{output.name}", {error}', error.ending) from None
    return arrays


def _read(path: Path, declared: np.dtype[Any], room: int) -> Array:
    try:
        if not path.exists():
            there = sorted(each.name for each in path.parent.glob("*"))
            raise BadOutput("was never written" + (f"; it wrote {', '.join(there[:5])}" if there else ""))
        if not path.is_file():  # opening a pipe would wait for ever
            raise BadOutput("is not a regular file")
        with path.open("rb") as file:
            _check_header(file, declared, room)
            file.seek(0)
            values = npy.read_array(file, allow_pickle=False)
    except OSError as error:
        raise BadOutput(f"cannot be read: {error.strerror}") from None
    except BadOutput:
        raise
    except Exception:  # NumPy has no one error for a damaged file
        raise BadOutput("is not a .npy file; write it with numpy.save") from None
    if values.dtype.kind == "V":
        values = values.view(declared)
    return values.astype(values.dtype.newbyteorder("="), order="C", copy=False)


def _check_header(file: BinaryIO, declared: np.dtype[Any], room: int) -> None:
    read = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read(file)
    if dtype.hasobject:
        raise BadOutput("holds pickled objects, not numbers")
    # The format has no name for bfloat16 or int4, so NumPy saves them as raw bytes.
    is_raw = declared.kind == "V" and dtype == f"V{declared.itemsize}"
    if dtype.kind not in "biufc" and not is_raw:
        raise BadOutput(f"holds {dtype}, not numbers")
    size, stored = math.prod(shape) * dtype.itemsize, os.fstat(file.fileno()).st_size - file.tell()
    if size > max(_WIDEST_ELEMENT * room, limits.MIB):
        problem = f"is {dtype} with shape {list(shape)}: {size:,} bytes, where there is room for {room:,}"
        raise BadOutput(problem, Ending.OVERFLOWED)
    if stored != size:
        raise BadOutput(f"is damaged: it has {stored:,} bytes of data, and its header says {size:,}")
