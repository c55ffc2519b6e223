"""What the runner's answer to an ONNX Runtime job means."""

from collections.abc import Sequence

from msgspec.structs import replace

from harness.backends.base import Ending, Outcome
from harness.backends.input_sets import joined
from harness.backends.onnxruntime.attempt import Attempt, failure_to_run, is_to_be_run, outcome_of
from harness.backends.onnxruntime.placement import Node, Partition
from harness.backends.onnxruntime.recipe import Recipe
from harness.backends.runner.model_run import End, RawOutput, Reply
from harness.backends.runner.wire import PayloadReader
from harness.formats.onnx.runtime import from_raw
from harness.ir import Job


def interpret(payload: bytes, job: Job, recipe: Recipe, helpers: tuple[str, ...]) -> Outcome:
    return replace(_outcome(PayloadReader(payload), job, recipe), helper_operations=helpers)


def _outcome(fields: PayloadReader, job: Job, recipe: Recipe) -> Outcome:
    code, retried, log, has_session = fields.word(), bool(fields.word()), fields.text(), fields.word()
    partitions = [
        Partition(fields.text(), [Node(fields.text(), fields.text()) for _ in range(fields.word())])
        for _ in range(fields.word())
    ]
    saved_graph, reply = fields.blob(), Reply.read(fields)
    if mishap := reply.mishap():
        return mishap
    error = None if has_session else reply.errors
    attempt = Attempt(error, code, retried, log, partitions, saved_graph, reply.compile_seconds)
    compiled = outcome_of(attempt, recipe, job)
    if not is_to_be_run(compiled, recipe):
        return compiled
    if reply.end != End.COMPUTED:
        return failure_to_run(reply.errors)
    ran = replace(compiled, unwritten=reply.unwritten, execute_seconds=reply.execute_seconds)
    return joined([_with_outputs(ran, outputs) for outputs in reply.sets])


def _with_outputs(ran: Outcome, outputs: Sequence[RawOutput]) -> Outcome:
    try:
        return replace(ran, outputs=tuple(from_raw(*each) for each in outputs))
    except (KeyError, TypeError, ValueError) as error:
        return Outcome(Ending.ERROR, f"an output does not fit its own type and shape: {error}")
