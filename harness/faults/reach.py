"""Which operations a fault can reach, going by their signatures."""

from collections.abc import Callable

from harness.ir import DataType
from harness.ir.ops import signatures
from harness.ir.signature import Signature
from harness.ir.traits import Arithmetic, Feature

QUANTIZED = tuple(kind for kind in DataType if kind.is_quantized)


def where(condition: Callable[[type[Signature]], object]) -> frozenset[str]:
    return frozenset(name for name, signature in signatures().items() if condition(signature))


def of_family(*families: type[Signature]) -> frozenset[str]:
    return where(lambda signature: issubclass(signature, families))


def computing(*ways: Arithmetic) -> frozenset[str]:
    return where(lambda signature: signature.traits.arithmetic in ways)


def having(feature: Feature) -> frozenset[str]:
    return where(lambda signature: feature in signature.traits.features)


EVERY = frozenset(signatures())
QUANTIZABLE = where(lambda signature: any(kind.is_quantized for kind in signature.kinds))
#: Those whose quantised results depend on the `Rounding`.
REQUANTIZED = QUANTIZABLE & computing(Arithmetic.DOT, Arithmetic.FIXED_POINT)
#: Those whose quantised results are brought to the output's own scale.
RESCALING = REQUANTIZED | (QUANTIZABLE & computing(Arithmetic.FUNCTION)) | having(Feature.RESCALES)
