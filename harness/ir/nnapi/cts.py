"""Exceptions and criteria from CTS and from AOSP's runtime, and not from what an operation means."""

from typing import NamedTuple

from harness.ir.types import DataType

#: CTS leaves these out of its dynamic-output-shape mode. RANK gives a scalar, and NNAPI gives no driver
#: control flow of unknown size.
NEVER_DYNAMIC = frozenset({"RANK", "IF", "WHILE"})

#: CTS leaves these out of its quantisation-coupling mode.
NEVER_COUPLED = frozenset(
    {"HASHTABLE_LOOKUP", "QUANTIZED_16BIT_LSTM"}  # their uint8 operands have no int8 form
    | {"CAST", "LSH_PROJECTION", "PAD_V2"}  # they work on stored values, so a shift changes the answer
)

#: AOSP's runtime is half a step off in these, by truncating.
HALF_STEP_OFF = {
    ("MEAN", DataType.TENSOR_QUANT8_ASYMM),
    ("MEAN", DataType.TENSOR_QUANT8_ASYMM_SIGNED),
    ("RESIZE_BILINEAR", DataType.TENSOR_QUANT8_ASYMM_SIGNED),
}


class Criterion(NamedTuple):
    """What CTS allows on random data. A float's `error` is both its atol and its rtol; others count steps."""

    error: float
    bias: float
    mse: float


class Criteria(NamedTuple):
    float32: Criterion
    float16: Criterion
    quantized: Criterion


# The figures of AOSP's runtime/test/fuzzing/TestRandomGraph.cpp.
COPYING = Criteria(Criterion(1e-6, 1e-7, 1e-10), Criterion(1e-3, 1e-4, 1e-8), Criterion(1, 0.1, 0.1))
SIMPLE = Criteria(Criterion(1e-5, 1e-6, 1e-8), Criterion(1e-2, 1e-3, 1e-5), Criterion(2, 1.2, 1.2))
COMPLEX = Criteria(Criterion(1e-3, 3e-5, 1e-6), Criterion(1, 5e-3, 1e-3), Criterion(10, 1.5, 1.5))
CONVOLUTION = Criteria(Criterion(2e-2, 4e-4, 1e-5), Criterion(1, 5e-2, 1e-2), Criterion(10, 1.5, 1.5))
SMALL_GRAPH = Criteria(Criterion(1e-2, 4e-4, 1e-5), Criterion(1, 5e-2, 1e-2), Criterion(12, 2, 2))
LARGE_GRAPH = Criteria(Criterion(1e-1, 1e-2, 1e-4), Criterion(1, 1e-1, 5e-2), Criterion(12, 2, 2))
LARGE_GRAPH_OPERATIONS = 40
LEAST_FOR_MEANS = 10  # elements, below which the bias and the mean squared error are not judged

#: CTS gives these other criteria than their traits would.
UNLIKE_THEIR_KIND = {
    "SELECT": COPYING,
    **dict.fromkeys(("SPLIT", "ELU", "HARD_SWISH"), SIMPLE),
    **dict.fromkeys(("MAX_POOL_2D", "REDUCE_MAX", "REDUCE_MIN", "RESIZE_NEAREST_NEIGHBOR"), COMPLEX),
}
