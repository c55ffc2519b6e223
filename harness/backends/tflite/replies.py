"""What the runner's answer to a TFLite job means."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from harness.backends.base import Ending, Outcome
from harness.backends.input_sets import joined
from harness.backends.runner.model_run import End, RawOutput, Reply
from harness.backends.runner.wire import PayloadReader
from harness.backends.tflite.attempt import Attempt, outcome_of
from harness.formats.tflite import Lowered

# TfLiteType
_DTYPES = {1: "<f4", 2: "<i4", 3: "u1", 4: "<i8", 6: "?", 7: "<i2", 9: "i1", 10: "<f2", 17: "<u2"}
_DTYPES |= {8: "<c8", 11: "<f8", 12: "<c16", 13: "<u8", 16: "<u4"}  # only in a user's own file

# By what the NNAPI delegate does with the same model for NNAPI's CPU, where it asks no driver.
_CAUSES = {
    1: ". The driver refused: the delegate takes more for nnapi-reference",
    2: ". The limit is the NNAPI delegate's: it takes no more for nnapi-reference",
}


def interpret(payload: bytes, lowered: Lowered, delegated: bool) -> Outcome:
    reply = Reply.read(PayloadReader(payload))
    if mishap := reply.mishap(has_died="ANEURALNETWORKS_DEAD_OBJECT" in reply.errors):
        return mishap
    attempt = Attempt(
        failed_at=reply.phase if reply.end == End.FAILED else None,
        errors=reply.errors,
        compile_seconds=reply.compile_seconds,
        execute_seconds=reply.execute_seconds,
        on_cpu=reply.on_cpu,
        why_on_cpu=_CAUSES.get(reply.cause, ""),
        unwritten=reply.unwritten,
    )
    return joined([_with_outputs(outputs, attempt, lowered, delegated) for outputs in reply.sets or [()]])


def _with_outputs(
    outputs: Sequence[RawOutput], attempt: Attempt, lowered: Lowered, delegated: bool
) -> Outcome:
    arrays = []
    for number, shape, data in outputs:
        dtype = np.dtype(_DTYPES.get(number, "V1"))
        if math.prod(shape) * dtype.itemsize != len(data) or math.prod(filter(None, shape)) >> 32:
            return Outcome(Ending.ERROR, f"an output has shape {list(shape)}, but {len(data)} bytes")
        arrays.append(np.frombuffer(data, dtype).reshape(shape))
    return outcome_of(replace(attempt, outputs=tuple(arrays)), lowered, delegated=delegated)
