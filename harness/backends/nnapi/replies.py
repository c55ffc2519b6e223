"""What the runner's answer to a job means."""

import math
from collections.abc import Sequence

import msgspec
import numpy as np
from msgspec.structs import replace

from harness.backends.base import Ending, Outcome
from harness.backends.nnapi.encoding import rounds_per_set
from harness.backends.runner.client import PHASES
from harness.backends.runner.wire import PayloadReader
from harness.ir import Array, Job, Shape
from harness.ir.nnapi.codes import ResultCode
from harness.ir.nnapi.levels import EXPERIMENTAL, has_unsized_control_flow, required_level
from harness.judge.status import Phase

_COMPUTED, _DECLINED, _FAILED, _DRIVER_DEAD, _MALFORMED, _NOT_CACHED = range(6)
_ABSENT = 0xFFFFFFFF  # in place of a result code: the library lacks the function


class _Output(msgspec.Struct, frozen=True):
    shape: Shape
    untouched: int
    data: bytes


class _Reply:
    def __init__(self, payload: bytes) -> None:
        fields = PayloadReader(payload)
        self.ending, phase, self.code = fields.several(3)
        self.phase = PHASES[phase % len(PHASES)]
        self.call = fields.text()
        self.compile_us, self.execute_us = fields.several(2)
        self.supported = fields.blob()
        self.rounds = [
            [_Output(fields.words(), fields.word(), fields.blob()) for _ in range(fields.word())]
            for _ in range(fields.word())
        ]

    @property
    def failure(self) -> str:
        name = ResultCode(self.code).name if self.code <= max(ResultCode) else self.code
        return f"{self.call} returned {name}"


def interpret(payload: bytes, job: Job, runtime_level: int) -> Outcome:
    reply = _Reply(payload)
    return replace(
        _outcome(reply, job, runtime_level),
        compile_seconds=reply.compile_us / 1e6 if reply.phase is Phase.EXECUTE else None,
        execute_seconds=reply.execute_us / 1e6 if reply.rounds else None,
    )


def _outcome(reply: _Reply, job: Job, runtime_level: int) -> Outcome:
    if reply.ending == _COMPUTED:
        return _with_outputs(reply, job)
    if reply.ending == _DECLINED:
        operations = zip(job.graphs[0].operations, reply.supported, strict=False)
        refused = ", ".join(dict.fromkeys(op.type for op, supported in operations if not supported))
        return Outcome(Ending.DECLINED, f"the driver does not support {refused} in this form", reply.phase)
    if reply.ending == _DRIVER_DEAD:
        sign = reply.failure if reply.code else "it refused the case"
        confirmed = (
            "" if reply.code == ResultCode.DEAD_OBJECT else ", and then a graph that it is known to support"
        )
        return Outcome(Ending.CRASHED, f"the driver died at {reply.phase}: {sign}{confirmed}", reply.phase)
    if reply.ending == _MALFORMED:
        return Outcome(Ending.INEXPRESSIBLE, "the runner cannot read this job; the limit is ours")
    if reply.ending == _NOT_CACHED:
        return Outcome(Ending.DECLINED, "the driver keeps no compilation cache", reply.phase)
    return _from_failure(reply, job, runtime_level)


def _from_failure(reply: _Reply, job: Job, runtime_level: int) -> Outcome:
    if reply.call == "mkdtemp":
        message = "the runner cannot make a cache folder; set TMPDIR in the device's env to a writable one"
        return Outcome(Ending.LOST, message, reply.phase)
    if not reply.call.startswith("ANeuralNetworks"):
        return Outcome(Ending.LOST, f"the runner is out of memory: {reply.call} failed", reply.phase)
    if reply.phase is Phase.BUILD:
        level, cause = required_level(job.graphs)
        if level == EXPERIMENTAL:
            message = (
                f"the runtime, at feature level {runtime_level}, does not know {cause}, which is experimental"
            )
            return Outcome(Ending.INEXPRESSIBLE, message, reply.phase)
    if reply.code == _ABSENT:
        return Outcome(Ending.INEXPRESSIBLE, f"the runtime lacks {reply.call}", reply.phase)
    if reply.call == "ANeuralNetworksMemory_createFromDesc" and reply.code == ResultCode.OP_FAILED:
        message = f"the driver does not allocate device memory for this graph: {reply.failure}"
        return Outcome(Ending.DECLINED, message, reply.phase)
    if (
        reply.code == ResultCode.BAD_DATA
        and reply.phase is not Phase.EXECUTE
        and has_unsized_control_flow(job.graphs)
    ):
        message = f"NNAPI gives no driver IF or WHILE on operands of unknown size: {reply.failure}"
        return Outcome(Ending.INEXPRESSIBLE, message, reply.phase)
    if reply.code == ResultCode.OUTPUT_INSUFFICIENT_SIZE and reply.rounds:
        return _overflowed(reply.rounds[-1])
    if reply.code in (ResultCode.MISSED_DEADLINE_TRANSIENT, ResultCode.MISSED_DEADLINE_PERSISTENT):
        return Outcome(Ending.GAVE_UP, reply.failure, reply.phase)
    return Outcome(Ending.ERROR, reply.failure, reply.phase)


def _with_outputs(reply: _Reply, job: Job) -> Outcome:
    step = rounds_per_set(job)
    sets = []
    unwritten: set[int] = set()
    unsteady: set[int] = set()
    for number, outputs in enumerate(reply.rounds, 1):
        for position, output in enumerate(outputs):
            if output.untouched:
                unwritten.add(position)
        if number % step:
            continue
        if (arrays := _arrays(outputs, job)) is None:
            return _overflowed(outputs)
        if step > 1:
            unsteady.update(_changed(reply.rounds[number - step], outputs))
        sets.append(arrays)
    return Outcome(
        Ending.COMPUTED,
        outputs=sets[0],
        more_outputs=tuple(sets[1:]),
        unwritten=tuple(sorted(unwritten)),
        unsteady=tuple(sorted(unsteady)),
    )


def _arrays(outputs: Sequence[_Output], job: Job) -> tuple[Array, ...] | None:
    """None if a shape claims more than its buffer holds."""
    main = job.graphs[0]
    arrays = []
    for index, output in zip(main.outputs, outputs, strict=False):
        dtype, count = main.operands[index].type.kind.dtype, math.prod(output.shape)
        if math.prod(filter(None, output.shape)) * dtype.itemsize > (len(output.data) if count else 1 << 32):
            return None
        arrays.append(np.frombuffer(output.data, dtype, count).reshape(output.shape))
    return tuple(arrays)


def _changed(first: Sequence[_Output], second: Sequence[_Output]) -> list[int]:
    """The outputs that differ between two computes. An unwritten one is reported as that instead."""
    pairs = enumerate(zip(first, second, strict=False))
    return [
        i for i, (before, after) in pairs if before != after and not (before.untouched or after.untouched)
    ]


def _overflowed(outputs: Sequence[_Output]) -> Outcome:
    shapes = ", ".join(str(list(output.shape)) for output in outputs)
    return Outcome(Ending.OVERFLOWED, f"an output is larger than expected: the driver gives shapes {shapes}")
