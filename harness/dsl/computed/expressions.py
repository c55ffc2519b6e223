"""Operations on data, and the checks that a spec makes of them. These only record what the spec says."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from harness.dsl.computed.data import Data
from harness.dsl.computed.ranges import checked_range
from harness.dsl.problems import SpecError, integer, integers, one_of, real, shown
from harness.dsl.state import Spec
from harness.dsl.types import target_type
from harness.generator.forms import FORMS, GROUPS
from harness.ir.ops import signatures

_MOST_OUTPUTS = 1024


class LayoutFlag:
    """An operation's layout flag. A check that holds it runs in NHWC and in NCHW."""


LAYOUT = LayoutFlag()


class Omitted:
    """An optional input that is left out. `None` stands for one of the form's own type."""

    def __init__(self, to: str) -> None:
        self.kind = target_type(to).kind


class Argument:
    """An input of a subgraph."""


@dataclass(frozen=True)
class OpOutput:
    op: "Op"
    position: int


class Op:
    """An operation. As another's input it stands for its first output, and `op[n]` for any."""

    def __init__(
        self,
        operation: str,
        *inputs: object,
        outputs: int = 1,
        within: object = None,
        to: object = None,
        ignored: object = (),
    ) -> None:
        self.operation = one_of(operation, signatures(), "operation")
        passed = len(inputs) - 1 - max((i for i, x in enumerate(inputs) if callable(x)), default=0)
        self.inputs = [TracedFunction(x, passed) if callable(x) else x for x in inputs]
        self.count = integer(outputs, "the number of outputs")
        if not 1 <= self.count <= _MOST_OUTPUTS:
            raise SpecError(f"an operation has from 1 to {_MOST_OUTPUTS:,} outputs, not {outputs}")
        self.within = None if within is None else checked_range(within, "within")
        types = to if isinstance(to, list) else [to] * self.count
        if len(types) != self.count:
            raise SpecError(f"`to` lists {len(types)} types, but `outputs` is {self.count}")
        self.types = [None if each is None else target_type(each) for each in types]
        self.ignored = integers(ignored, "an output's position")

    def __getitem__(self, position: int) -> OpOutput:
        if not 0 <= position < self.count:
            raise IndexError(f"{self.operation} has outputs 0 to {self.count - 1}, not {position}")
        return OpOutput(self, position)


class TracedFunction:
    """What a function makes of the operands that IF or WHILE passes to it."""

    def __init__(self, function: Callable[..., object], count: int) -> None:
        self.arguments = [Argument() for _ in range(count)]
        given = function(*self.arguments)
        self.results = results_of(given if isinstance(given, list | tuple) else [given], "a subgraph")


class Check:
    """One case for each type, and for each layout if it has `LAYOUT`."""

    def __init__(
        self,
        spec: Spec,
        name: str,
        types: str,
        *results: object,
        repeat: str | None = None,
        multinomial_tolerance: float = 0.0,
    ) -> None:
        if not isinstance(name, str):
            raise SpecError(f"a check's first argument is its name, not {shown(name)}")
        self.name = f"{spec.name}_{name.lower()}"
        self.line = spec.line()
        self.version, self.dialect = spec.version, spec.dialect
        self.types = form_names(types)
        if not self.types:
            raise SpecError('a check needs at least one type, such as "float32"')
        self.repeated = self.types[:1] if repeat is None else form_names(repeat)
        self.results = results_of(results, "a check")
        self.multinomial_tolerance = real(multinomial_tolerance, "a tolerance")
        if not 0 <= self.multinomial_tolerance < math.inf:
            raise SpecError(f"a tolerance must be finite and at least 0, not {multinomial_tolerance}")
        leaves = list(_leaves(self.results, set()))
        self.layouts = ("nhwc", "nchw") if any(x is LAYOUT for x in leaves) else ("",)
        # A seed depends on this check alone, so editing one check leaves the others as they are.
        data = dict.fromkeys(x for x in leaves if isinstance(x, Data))
        self.seeds = {x: f"{self.name} {number}" for number, x in enumerate(data)}


def results_of(given: Sequence[object], owner: str) -> list[OpOutput]:
    found = []
    for each in given:
        if not isinstance(each, Op | OpOutput):
            raise SpecError(f"the results of {owner} come from Op(...), and {shown(each)} does not")
        found += [each] if isinstance(each, OpOutput) else [each[i] for i in range(each.count)]
    if not found:
        raise SpecError(f"{owner} needs a result: give it an Op(...)")
    return list(dict.fromkeys(found))


def _leaves(nodes: Sequence[object], seen: set[Op]) -> Iterator[object]:
    for node in nodes:
        op = node.op if isinstance(node, OpOutput) else node
        if isinstance(op, TracedFunction):
            yield from _leaves(op.results, seen)
        elif not isinstance(op, Op):
            yield node
        elif op not in seen:
            seen.add(op)
            yield from _leaves(op.inputs, seen)


def form_names(words: object) -> list[str]:
    if not isinstance(words, str):
        raise SpecError(f'types are words in one string, such as "float quant8", not {shown(words)}')
    known = [one_of(word, [*FORMS, *GROUPS], "type") for word in words.split()]
    return list(dict.fromkeys(name for word in known for name in GROUPS.get(word, (word,))))
