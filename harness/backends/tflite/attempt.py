"""What happened to a model in the interpreter, and what that says about the target.

The Python packages and the C library both report an `Attempt`, so one set of rules decides who gets the
credit and the blame.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from harness.backends.base import Ending, Outcome
from harness.backends.partitions import at_indexes, describe_partitions
from harness.backends.tflite.own_file import as_declared, from_file
from harness.formats.tflite import Inexpressible, Lowered, lower
from harness.formats.tflite.elements import element_of
from harness.formats.tflite.flatbuffer import is_builtin
from harness.formats.tflite.importer.detection import DETECTION
from harness.formats.tflite.model import ABSENT, FlatModel, FlatTensor, Node, Subgraph
from harness.ir import Array, Job
from harness.judge.status import Phase

# TFLite's words when it drops a delegate that returned an error, and goes on with its own kernels.
_DELEGATE_DROPPED = "Restored original execution plan"
_FAILED_NODE = re.compile(r"Node number \d+ \((.*?)\) failed to prepare")
_GPU_REFUSAL = re.compile(
    r"not supported by GPU delegate: (.*?)(?: (?:\d+|No) operations will run on the GPU|$)"
)
_UNRESOLVED = "unresolved custom op: "
_CUSTOM_IN_TFLITE = (DETECTION, "AudioSpectrogram", "Mfcc", "NumericVerify")


@dataclass(frozen=True)
class Attempt:
    """A model that the delegate did not take whole is invoked only if its job allows the CPU."""

    failed_at: Phase | None = None
    errors: str = ""
    on_cpu: Sequence[int] = ()  # positions among the main subgraph's nodes
    why_on_cpu: str = ""
    outputs: tuple[Array, ...] = ()
    unwritten: tuple[int, ...] = ()
    compile_seconds: float | None = None
    execute_seconds: float | None = None


def lower_job(job: Job, *, built_in: bool) -> Lowered | Outcome:
    """The model for TFLite's built-in kernels or for anything else, or the outcome if there can be none."""
    try:
        if job.more_inputs:
            raise Inexpressible("it writes a model for one input set, and this job has several")
        if job.tflite:
            lowered = from_file(job.tflite, job.graphs[0])
        else:
            lowered = lower(job.graphs, substitute_types=built_in)
        if not built_in:
            _check_that_a_delegate_can_follow(lowered.model.subgraphs[0])
    except Inexpressible as error:
        return Outcome(Ending.INEXPRESSIBLE, error.reason, Phase.BUILD)
    return lowered


def lower_sets(job: Job, *, built_in: bool) -> list[Lowered] | Outcome:
    """The same for each of its input sets."""
    sets = []
    for each in job.each_set():
        lowered = lower_job(each, built_in=built_in)
        if isinstance(lowered, Outcome):
            return lowered
        sets.append(lowered)
    return sets


def can_share_an_interpreter(sets: Sequence[Lowered]) -> bool:
    """Some inputs are written into the model, and nothing resets a resource variable."""
    if any(node.operator == "VAR_HANDLE" for node in sets[0].model.subgraphs[0].nodes):
        return False
    return all(each.content == sets[0].content for each in sets[1:])


def _check_that_a_delegate_can_follow(main: Subgraph) -> None:
    """A delegate sees data flow alone, and not what TFLite's own kernels do on the side."""
    if not {i for node in main.nodes for i in node.outputs} >= set(main.outputs):
        raise Inexpressible("an output needs no operator, so no delegate would compute it")
    reads = Counter([*main.outputs, *(i for node in main.nodes for i in set(node.inputs) - {ABSENT})])
    if any(count > 1 and main.slots[i].variable for i, count in reads.items()):
        raise Inexpressible(
            "it reads a final state from a variable, which a delegate need not update in place"
        )


def outcome_of(attempt: Attempt, lowered: Lowered, *, delegated: bool) -> Outcome:
    errors = " ".join(attempt.errors.split())
    ending, message = _for_delegate(attempt, errors, lowered) if delegated else _for_cpu(attempt, errors)
    if lowered.file and (lacking := _lacking(attempt, errors, lowered.model.subgraphs[0])):
        ending, message = (
            Ending.INEXPRESSIBLE,
            f"a limit of the target: it lacks the custom operator {lacking}",
        )
    computed = ending is Ending.COMPUTED
    outputs = attempt.outputs if computed or (ending is Ending.FALLBACK and attempt.on_cpu) else ()
    return Outcome(
        ending,
        message,
        attempt.failed_at or (Phase.EXECUTE if computed else Phase.SUPPORT),
        as_declared(lowered.model.subgraphs[0], outputs) if outputs and lowered.file else outputs,
        attempt.unwritten if computed else (),
        computed_as=lowered.computed_as,
        helper_operations=lowered.model.helper_operations,
        compile_seconds=attempt.compile_seconds,
        execute_seconds=attempt.execute_seconds if computed or outputs else None,
    )


def _lacking(attempt: Attempt, errors: str, main: Subgraph) -> str:
    """The custom operators that neither TFLite nor the delegate has."""
    named = (i for i, node in enumerate(main.nodes) if f"{_UNRESOLVED}{node.operator}." in errors)
    left = (i for i in attempt.on_cpu if main.nodes[i].operator not in _CUSTOM_IN_TFLITE)
    return _by_index(main, [*named, *(i for i in left if not is_builtin(main.nodes[i].operator))])


def _by_index(main: Subgraph, positions: Sequence[int]) -> str:
    """For a user's own file, where an index finds the operator."""
    found: dict[str, list[int]] = {}
    for position in sorted(positions):
        found.setdefault(_describe(main, main.nodes[position]), []).append(position)
    return "; ".join(at_indexes(each, at) for each, at in found.items())


def _for_cpu(attempt: Attempt, errors: str) -> tuple[Ending, str]:
    reason = errors or "it gave no reason"
    if attempt.failed_at is Phase.EXECUTE:
        return Ending.ERROR, f"TFLite took the model, then failed to run it: {reason}"
    if attempt.failed_at:
        return Ending.DECLINED, f"a limit of the target: TFLite refused the model: {reason}"
    return Ending.COMPUTED, ""


def _for_delegate(attempt: Attempt, errors: str, lowered: Lowered) -> tuple[Ending, str]:
    main = lowered.model.subgraphs[0]
    if attempt.failed_at is Phase.EXECUTE:
        took = "part of the model" if attempt.on_cpu else "the model"
        if len(attempt.on_cpu) == len(main.nodes) or _fails_on_cpu(errors, attempt, main):
            return Ending.INEXPRESSIBLE, f"a limit of TFLite, whose own kernel failed: {errors}"
        return Ending.ERROR, f"the delegate took {took}, then failed to run it: {errors or 'no reason'}"
    said = _GPU_REFUSAL.search(errors)
    if attempt.failed_at and said and not lowered.file:
        # It failed on what it did take, such as a helper, which is no verdict on what it refused.
        return Ending.FALLBACK, f"the delegate leaves operators to the CPU, and fails on the rest: {errors}"
    if attempt.failed_at:
        return _refusal(errors, lowered.model)
    if attempt.on_cpu:
        left = (_by_index if lowered.file else _by_kind)(main, attempt.on_cpu)
        taken = _partitions(main, attempt.on_cpu) if attempt.outputs else ""
        why = f". It says: {said[1].rstrip('.')}" if said else attempt.why_on_cpu
        return Ending.FALLBACK, f"the delegate leaves {left} to the CPU{why}{taken}"
    if _DELEGATE_DROPPED in errors:
        return Ending.FALLBACK, f"TFLite dropped the delegate, and ran the model on the CPU: {errors}"
    for index, array in zip(main.outputs, attempt.outputs, strict=True):
        if array.dtype != (declared := _dtype(main.slots[index])):
            reason = f"it changed an output from {declared.name} to {array.dtype.name} for the delegate"
            return Ending.INEXPRESSIBLE, f"a limit of TFLite: {reason}"
    if any(not depends_on_input(main, main.outputs[position]) for position in attempt.unwritten):
        return Ending.FALLBACK, "an output depends on constants alone, and TFLite computed it on the CPU"
    return Ending.COMPUTED, ""


def _fails_on_cpu(errors: str, attempt: Attempt, main: Subgraph) -> bool:
    return any(f"Node number {i} ({main.nodes[i].operator})" in errors for i in attempt.on_cpu)


def _partitions(main: Subgraph, on_cpu: Sequence[int]) -> str:
    """TFLite gives each side in turn every node that is ready for it."""
    left, turns = set(on_cpu), dict[int, int]()  # by tensor: the turn that writes it, which is odd on the CPU
    nodes: dict[int, list[int]] = {}
    for position, node in enumerate(main.nodes):
        turn = max((turns[i] for i in node.inputs if i in turns), default=int(0 in left))
        if turn % 2 != (position in left):
            turn += 1
        turns.update(dict.fromkeys(node.outputs, turn))
        if position not in left:
            nodes.setdefault(turn, []).append(position)
    return describe_partitions([nodes[turn] for turn in sorted(nodes)])


def _refusal(errors: str, model: FlatModel) -> tuple[Ending, str]:
    """Only an error of the delegate's own is its rejection, and so a pass for an invalid case."""
    operators = {node.operator for subgraph in model.subgraphs for node in subgraph.nodes}
    failed = set(_FAILED_NODE.findall(errors))
    if operators.isdisjoint(failed) and (failed or _DELEGATE_DROPPED in errors):
        return Ending.ERROR, f"the delegate failed while it prepared the model: {errors}"
    reason = errors or "the delegate needs static shapes, and a tensor's is known only at run time"
    named = ", ".join(dict.fromkeys(node.operator for node in model.subgraphs[0].nodes if not node.helper))
    return Ending.INEXPRESSIBLE, f"a limit of TFLite, which kept {named} from the delegate: {reason}"


def _by_kind(main: Subgraph, positions: Sequence[int]) -> str:
    return ", ".join(dict.fromkeys(_describe(main, main.nodes[i]) for i in positions))


def _dtype(slot: FlatTensor) -> np.dtype[np.generic]:
    """As the interpreter holds it."""
    return np.dtype(element_of(slot.element).dtype or slot.type.kind.dtype)


def _describe(main: Subgraph, node: Node) -> str:
    """An operator with the types that it reads, which are the commonest reason to refuse it."""
    types = dict.fromkeys(
        main.slots[i].element.lower() or _dtype(main.slots[i]).name for i in node.inputs if i != ABSENT
    )
    return f"{'the helper ' if node.helper else ''}{node.operator} ({', '.join(types)})"


def depends_on_input(main: Subgraph, tensor: int) -> bool:
    varying = set(main.inputs)
    for node in main.nodes:
        if not varying.isdisjoint(node.inputs):
            varying.update(node.outputs)
    return tensor in varying
