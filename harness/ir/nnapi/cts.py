"""Exceptions that come from CTS and from AOSP's runtime, and not from what an operation means."""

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
