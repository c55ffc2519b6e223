"""Cases in which every pair of classes meets. The type is a parameter like any other."""

import zlib
from collections.abc import Callable, Sequence
from random import Random

import numpy as np

from harness.generator.covering import Covering
from harness.generator.draw import Chooser
from harness.generator.forms import FORMS
from harness.generator.typed import TypedDraw
from harness.ir import Case, InvalidGraph

#: Draws a case, whose name says what it is about. Raises `InvalidGraph` if the classes make none.
Subject = Callable[[TypedDraw], Case]


def design(subject: Subject, forms: Sequence[str], seed: str) -> Covering[tuple[str, Case]]:
    """Its rows are each a form's name and a case."""
    number = zlib.crc32(seed.encode(errors="backslashreplace"))
    # NumPy keeps this generator's stream the same in every version, and Python that of `random()`.
    rng = np.random.RandomState(number)

    def make(chooser: Chooser) -> tuple[str, Case] | None:
        form = chooser.choose("type", tuple(forms), ())
        try:
            with np.errstate(all="ignore"):
                return form, subject(TypedDraw(rng, FORMS[form], chooser, is_extreme=True))
        except InvalidGraph:
            return None

    return Covering(make, Random(number))
