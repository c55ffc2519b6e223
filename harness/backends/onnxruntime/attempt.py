"""What happened to a model in ONNX Runtime, and what that says about the provider.

The Python package and the C library both report an `Attempt`, so one set of rules judges both.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from msgspec.structs import replace

from harness.backends.base import Ending, Outcome
from harness.backends.exporting import export_model
from harness.backends.onnxruntime import placement
from harness.backends.onnxruntime.placement import Partition
from harness.backends.onnxruntime.providers import CPU
from harness.backends.onnxruntime.recipe import Recipe
from harness.formats.registry import ExportedModel, Unwritable
from harness.ir import Job
from harness.judge.status import Phase

# ONNX Runtime only logs these, and goes on as if the provider had declined, or had been given no such option.
_LOGGED_FAILURES = re.compile(
    r"GetCapability\(\) for \S+ failed with error: (.*)"
    r"|((?:Unrecognized soc_model|QNN SetupBackend failed).*)"
)
_TOO_NEW = re.compile(
    "Unsupported model IR version|official released onnx opset|is not a registered function/op|Type Error:"
)
_DECORATION = re.compile(r"\[ONNXRuntimeError\] : \d+ : \w+ : |\x1b\[[\d;]*m|/\S+/(?=[\w.]+:\d+)")


class Code(IntEnum):
    """The C API's numbers, under the names of the Python package's exceptions."""

    InvalidProtobuf = 7
    NotImplemented = 9
    InvalidGraph = 10


@dataclass(frozen=True)
class Attempt:
    """At making a session."""

    error: str | None = None
    code: int = 0
    retried: bool = False
    log: str = ""
    partitions: Sequence[Partition] = ()
    saved_graph: bytes = b""
    seconds: float | None = None


def export_sets(job: Job) -> list[ExportedModel] | Outcome:
    """A model for each input set. They differ if a parameter changes from set to set."""
    try:
        return [export_model(each, "onnx") for each in job.each_set()]
    except Unwritable as error:
        return Outcome(Ending.INEXPRESSIBLE, error.reason, Phase.BUILD)


def outcome_of(attempt: Attempt, recipe: Recipe, job: Job) -> Outcome:
    """It has no outputs yet, and is COMPUTED if every node is on the provider."""
    if attempt.error is not None:
        return _refusal(attempt, attempt.error, recipe.is_own)
    if logged := logged_failure(attempt.log):
        return _unprepared(logged)
    on_cpu = recipe.provider == CPU
    left = placement.nodes_elsewhere(attempt.partitions, recipe.provider)
    if left or (attempt.retried and not on_cpu):
        named = ", ".join(left) or "a node that ONNX Runtime added"
        outcome = Outcome(Ending.FALLBACK, f"the provider leaves {named} to the CPU", Phase.SUPPORT)
        if not recipe.allows_cpu:
            return outcome
        split = placement.describe_split(attempt.partitions, recipe.provider, recipe.content)
        return replace(outcome, message=split or outcome.message, compile_seconds=attempt.seconds)
    if recipe.folds_an_output or not (on_cpu or attempt.partitions):
        reason = "it folds an output to a constant, which the provider never computes"
        return Outcome(Ending.INEXPRESSIBLE, f"a limit of ONNX Runtime: {reason}", Phase.SUPPORT)
    computed_as = placement.substitute_type(job, attempt.saved_graph) if attempt.saved_graph else ""
    return Outcome(Ending.COMPUTED, computed_as=computed_as, compile_seconds=attempt.seconds)


def is_to_be_run(compiled: Outcome, recipe: Recipe) -> bool:
    return compiled.ending is Ending.COMPUTED or (compiled.ending is Ending.FALLBACK and recipe.allows_cpu)


def failure_to_run(error: str) -> Outcome:
    if "data type is not supported" in error:  # ScatterND looks at its type only now
        return Outcome(Ending.DECLINED, f"a limit of the target: {plain(error)}")
    return Outcome(Ending.ERROR, f"it took the model, then failed to run it: {plain(error)}")


def logged_failure(log: str) -> str:
    found = _LOGGED_FAILURES.search(log)
    return plain(found[1] or found[2]) if found else ""


def plain(error: str) -> str:
    return " ".join(_DECORATION.sub("", error).split())


def _refusal(attempt: Attempt, error: str, is_own: bool) -> Outcome:
    if attempt.code == Code.NotImplemented:
        return Outcome(Ending.DECLINED, f"a limit of the target: {plain(error)}", Phase.SUPPORT)
    is_unloadable = (
        attempt.code in (Code.InvalidGraph, Code.InvalidProtobuf) or "ShapeInferenceError" in error
    )
    if is_own and (is_unloadable or _TOO_NEW.search(error)):
        reason = f"a limit of the target: ONNX Runtime does not load this model: {plain(error)}"
        return Outcome(Ending.DECLINED, reason, Phase.SUPPORT)
    if is_unloadable:
        reason = f"ONNX Runtime does not load the model that the harness wrote: {plain(error)}"
        return Outcome(Ending.INEXPRESSIBLE, reason, Phase.BUILD)
    return _unprepared(logged_failure(attempt.log) or plain(error))


def _unprepared(reason: str) -> Outcome:
    return Outcome(Ending.ERROR, f"the provider failed while it prepared the model: {reason}", Phase.COMPILE)
