"""The `.mod.py` spec language.

A spec runs against the builders (`operands`, `model`, `converters`, `example`), which only record what it
says. `expand` then turns each example into an immutable `draft`, applies the pure `variations` to it, and
names the cases. `computed` adds checks, whose expected values come from the reference, and `one`
the older dialect of Samsung ONE's specs.
Only the two names below are public.
"""

from harness.dsl.loader import load_spec
from harness.dsl.problems import SpecAborted

__all__ = ["SpecAborted", "load_spec"]
