"""Every operation in pure NumPy, with the roundings of AOSP's runtime."""

from harness.reference.fixed_point import Rounding
from harness.reference.interpreter import Interpreter, LoopLimit
from harness.reference.machine import Machine

__all__ = ["Interpreter", "LoopLimit", "Machine", "Rounding"]
