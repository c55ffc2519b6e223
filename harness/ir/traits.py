"""What the judge, the faults, the generator and calibration know about an operation."""

from enum import Enum, Flag, auto
from typing import Self

import msgspec


class Arithmetic(Enum):
    """How an operation's results come from its data."""

    RESHAPE = auto()  # the same elements in the same order
    MOVE = auto()  # copies of elements, in places that do not depend on their values
    SELECT = auto()  # copies of the elements that a comparison chooses
    CLAMP = auto()  # each element, held between two bounds
    CONVERT = auto()  # each element, in another type
    COMPARE = auto()  # truth values about real numbers
    INDEX = auto()  # the positions of the elements that a comparison chooses
    FUNCTION = auto()  # a real function, rounded once
    FIXED_POINT = auto()  # if quantised, a sum or a product of two integers that is then requantised
    SUM = auto()  # sums of elements
    DOT = auto()  # sums of products
    BOXES = auto()  # geometry on the coordinates of boxes
    RANDOM = auto()
    NONE = auto()  # it reads no element itself
    OTHER = auto()


class Domain(Enum):
    """The values of one input for which an operation is defined."""

    ANY = auto()
    POSITIVE = auto()
    NOT_NEGATIVE = auto()
    NOT_ZERO = auto()
    BASE = auto()  # positive, unless the next input holds whole exponents
    INDEX = auto()  # within the axis of the data that it indexes


class Feature(Flag):
    NONE = 0
    RESCALES = auto()  # it copies elements between quantisations that may differ
    PADS = auto()  # it adds real zeros round its data
    VECTORIZED = auto()  # drivers work on several of its channels at a time
    FUSIBLE = auto()  # drivers fuse it into a convolution or a dense layer before it
    SATURATES = auto()  # large errors in its input hardly show in its result
    TABULATED = auto()  # a smooth function of one element, which 16-bit kernels take from a table
    INTERPOLATES = auto()  # it weighs neighbouring pixels by how near they are
    EXACT = auto()  # a function whose result a float holds whenever it holds the argument
    CONSTANT = auto()  # its result does not follow values that are fed at run time


class Traits(msgspec.Struct, frozen=True):
    """No trait has a default, so that none is left out by mistake."""

    arithmetic: Arithmetic
    accumulates: bool  # a float result's error goes with the size of its terms, and not with its own
    domain: Domain
    features: Feature

    @property
    def moves_data(self) -> bool:
        return self.arithmetic in (Arithmetic.RESHAPE, Arithmetic.MOVE)

    @property
    def is_exact(self) -> bool:
        """Whether nothing is rounded, as long as its operands share a quantisation."""
        return self.moves_data or self.arithmetic is Arithmetic.SELECT

    def on(self, domain: Domain) -> Self:
        return msgspec.structs.replace(self, domain=domain)


def direct(arithmetic: Arithmetic, features: Feature = Feature.NONE) -> Traits:
    """For an operation on any values, which sums no more than two of them."""
    return Traits(arithmetic, False, Domain.ANY, features)


def accumulating(arithmetic: Arithmetic, features: Feature = Feature.NONE) -> Traits:
    """For an operation on any values, which sums many of them."""
    return Traits(arithmetic, True, Domain.ANY, features)
