"""What the runner's answer to a TFLite job means."""

import math
from dataclasses import replace

import numpy as np

from harness.backends.base import Ending, Outcome
from harness.backends.runner.client import PHASES
from harness.backends.runner.wire import PayloadReader
from harness.backends.tflite.attempt import Attempt, outcome_of
from harness.formats.tflite import Lowered

_COMPUTED, _ON_CPU, _FAILED, _NO_DELEGATE, _TOO_LARGE, _MALFORMED = range(6)

# TfLiteType
_DTYPES = {1: "<f4", 2: "<i4", 3: "u1", 4: "<i8", 6: "?", 7: "<i2", 9: "i1", 10: "<f2", 17: "<u2"}
_DTYPES |= {8: "<c8", 11: "<f8", 12: "<c16", 13: "<u8", 16: "<u4"}  # only in a user's own file

# By what the NNAPI delegate does with the same model for NNAPI's CPU, where it asks no driver.
_CAUSES = {
    1: ". The driver refused: the delegate takes more for nnapi-reference",
    2: ". The limit is the NNAPI delegate's: it takes no more for nnapi-reference",
}


def interpret(payload: bytes, lowered: Lowered, delegated: bool) -> Outcome:
    fields = PayloadReader(payload)
    ending, phase, canary_failed = fields.word(), PHASES[fields.word() % len(PHASES)], fields.word()
    errors = " ".join(fields.text().split())
    attempt = Attempt(
        failed_at=phase if ending == _FAILED else None,
        errors=errors,
        compile_seconds=fields.word() / 1e6,
        execute_seconds=fields.word() / 1e6,
        on_cpu=fields.words(),
        why_on_cpu=_CAUSES.get(fields.word(), ""),
    )
    if ending == _MALFORMED:
        return Outcome(Ending.INEXPRESSIBLE, "the runner cannot read this job; the limit is ours")
    if ending == _NO_DELEGATE:
        return Outcome(Ending.LOST, f"the delegate no longer loads: {errors}", phase)
    if canary_failed or "ANEURALNETWORKS_DEAD_OBJECT" in errors:
        sign = errors or "it refused the case"
        confirmed = " Then it refused a model that it is known to take" if canary_failed else ""
        return Outcome(Ending.CRASHED, f"the driver died at {phase}: {sign.rstrip('.')}.{confirmed}", phase)
    if ending == _TOO_LARGE:
        return Outcome(Ending.OVERFLOWED, "an output is over the runner's size limit")
    if ending == _COMPUTED:
        return _with_outputs(fields, attempt, lowered, delegated)
    return outcome_of(attempt, lowered, delegated=delegated)


def _with_outputs(fields: PayloadReader, attempt: Attempt, lowered: Lowered, delegated: bool) -> Outcome:
    untouched = fields.blob()
    arrays = []
    for _ in untouched:
        dtype, shape, data = np.dtype(_DTYPES.get(fields.word(), "V1")), fields.words(), fields.blob()
        if math.prod(shape) * dtype.itemsize != len(data) or math.prod(filter(None, shape)) >> 32:
            return Outcome(Ending.ERROR, f"an output has shape {list(shape)}, but {len(data)} bytes")
        arrays.append(np.frombuffer(data, dtype).reshape(shape))
    unwritten = tuple(position for position, flag in enumerate(untouched) if flag)
    return outcome_of(
        replace(attempt, outputs=tuple(arrays), unwritten=unwritten), lowered, delegated=delegated
    )
