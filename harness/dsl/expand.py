"""From the examples that a spec recorded to named, checked cases."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from harness import limits
from harness.dsl.converters import AllInputsAsInternalCoverter, AllTensorsAsInputsConverter, Variation
from harness.dsl.draft import Draft, Slot
from harness.dsl.example import Example, Feed
from harness.dsl.model import Model
from harness.dsl.one.legacy_operands import modernized
from harness.dsl.problems import SpecError
from harness.dsl.state import Spec
from harness.ir import Case, Dialect, InvalidGraph, Lifetime
from harness.ir.graph import is_foreign
from harness.ir.names import Names
from harness.ir.validate import check_case, check_type

if TYPE_CHECKING:  # most specs have no check
    from harness.dsl.computed.expressions import Check
    from harness.dsl.computed.sweeps import Design

_Groups = Sequence[Sequence[Variation]]


class Expansion:
    """A spec fills `examples`, `checks` and `sweeps`. `line` is that of the one in hand, for errors."""

    def __init__(self, spec: Spec) -> None:
        self.line: int | None = None
        self.examples: list[Example] = []
        self.checks: list[Check] = []
        self.sweeps: list[Design] = []
        self._spec = spec
        self._names = Names()
        self._drafts: dict[Model, Draft] = {}
        self._implicit = [
            (Variation(spec), converter(spec))
            for converter in (AllTensorsAsInputsConverter, AllInputsAsInternalCoverter)
        ]

    def cases(self, progress: Callable[[], None]) -> list[Case]:
        if not (self.examples or self.checks or self.sweeps):
            raise SpecError(
                "it has no Example, so it gives no cases; add Example({input: [...], output: [...]})"
            )
        self._check_size()
        cases = [case for example in _in_naming_order(self.examples) for case in self._expand(example)]
        cases += self._computed() if self.checks else []
        for sweep in self.sweeps:
            self.line = sweep.line
            for case in sweep.cases(self._names):
                cases.append(case)
                _check_total(len(cases), "its sweeps come")
                progress()
        return cases

    def _computed(self) -> list[Case]:
        from harness.dsl.computed.cases import Computation  # it imports the reference

        cases: list[Case] = []
        for check in self.checks:
            self.line = check.line
            cases += Computation(check).cases(self._names)
        return cases

    def _draft(self, example: Example) -> Draft:
        self.line = example.line
        return example.model.draft(self._drafts)

    def _groups(self, example: Example) -> _Groups:
        draft = self._draft(example)
        alone = len(draft.operations) == 1 and not _has_vendor_operation(draft)  # ONE has no implicit ones
        implicit = alone and example.varies_lifetimes and not example.multinomial_tolerance
        is_nnapi = self._spec.dialect is Dialect.NNAPI
        return [*example.groups, *self._implicit] if implicit and is_nnapi else example.groups

    def _counts(self) -> Iterator[int]:
        for example in self.examples:
            yield len(example.feeds) * math.prod(map(len, self._groups(example)))
        for check in self.checks:
            self.line = check.line
            yield len(check.types) * len(check.layouts)

    def _check_size(self) -> None:
        total = 0
        for count in self._counts():
            total += count
            _check_total(total, "its variations multiply")

    def _expand(self, example: Example) -> list[Case]:
        cases = []
        for feed in example.feeds:
            draft = _fed(self._draft(example), feed, example.line)
            if not example.expects_failure:
                draft = modernized(draft)
                _check_counts(draft, example.line)
            cases += [self._case(example, *each) for each in _varied(draft, self._groups(example))]
        if not cases:
            raise SpecError(
                "the example gives no cases: a group has no default and no variation that applies"
            )
        return cases

    def _case(self, example: Example, words: Sequence[str], draft: Draft) -> Case:
        parts = (self._spec.name, example.model.name, example.name, *words)
        name = self._names.unique("_".join(str(part) for part in parts if part is not None and part != ""))
        # A relaxed case may be computed in float16, so it holds no driver to a version.
        version = None if draft.relaxed else self._spec.versions.get(name, example.model.version)
        flags = draft.relaxed, example.expects_failure, example.multinomial_tolerance
        case = Case(name, draft.lowered(self._spec.dialect), version, *flags)
        try:
            check_case(case)
        except InvalidGraph as error:
            raise SpecError(f'case "{name}": {error}', _line_of_bad_type(draft)) from None
        if _has_vendor_operation(draft) and not case.expect_failure:
            from harness.dsl.one.vendor import standardized  # it imports the reference

            return standardized(case)
        return case


def _check_total(total: int, cause: str) -> None:
    if total > limits.CASES_PER_SPEC:
        raise SpecError(
            f"{cause} to more than the limit of {limits.CASES_PER_SPEC:,} cases for one spec; "
            "use fewer, or split the spec"
        )


def _has_vendor_operation(draft: Draft) -> bool:
    return any(is_foreign(op.type) for op in draft.operations)


def _in_naming_order(examples: Sequence[Example]) -> list[Example]:
    """CTS numbers together the examples that have the same model, name and variations."""
    alike: dict[object, list[Example]] = {}
    for example in examples:
        alike.setdefault((example.model, example.name, *example.groups), []).append(example)
    return [example for group in alike.values() for example in group]


def _fed(draft: Draft, feed: Feed, line: int | None) -> Draft:
    changed = {}
    for handle, place in draft.places.items():
        slot = draft.slots[place]
        if slot.lifetime in (Lifetime.INPUT, Lifetime.OUTPUT) and not slot.ignored:
            if handle not in feed:
                raise SpecError(f"the example gives no values for {slot.label}", line)
            changed[place] = replace(slot, content=feed[handle])
    return draft.with_slots(changed)


def _slots(draft: Draft) -> Iterator[Slot]:
    return (slot for member in draft.family() for slot in member.slots)


def _check_counts(draft: Draft, example_line: int | None) -> None:
    """An empty list is no mistake for an input or a parameter: that is how a spec leaves one out."""
    for slot in _slots(draft):
        declared, values = slot.content.type, slot.content.values
        if values is None or (declared.kind.is_tensor and not declared.shape):
            continue
        if values.size != (size := math.prod(declared.shape)):
            giver, line = ("spec", slot.line) if slot.lifetime.is_constant else ("example", example_line)
            raise SpecError(
                f"{slot.label} has shape {list(declared.shape)} ({size} value{'' if size == 1 else 's'}), "
                f"but the {giver} gives {values.size}",
                line,
            )


def _varied(draft: Draft, groups: _Groups) -> list[tuple[tuple[str, ...], Draft]]:
    """Each choice of one variation per group. Choices that begin alike share that work."""
    found: list[tuple[tuple[str, ...], Draft]] = [((), draft)]
    for group in groups:
        found = [
            ((*words, _name(variation)), after)
            for words, before in found
            for variation in group
            if (after := _apply(variation, before)) is not None
        ]
    return found


def _name(variation: Variation) -> str:
    return variation.default_name if variation.name is None else variation.name


def _apply(variation: Variation, draft: Draft) -> Draft | None:
    try:
        return variation.apply(draft)
    except SpecError as error:
        raise SpecError(f'variation "{_name(variation)}": {error}', variation.line) from None


def _line_of_bad_type(draft: Draft) -> int | None:
    for slot in _slots(draft):
        try:
            check_type(slot.name, slot.lowered.type)
        except InvalidGraph:
            return slot.line
    return None
