"""The language's names for cases that the generator designs."""

from collections.abc import Iterator, Mapping
from functools import partial
from itertools import islice

from msgspec.structs import replace

from harness.dsl.computed.expressions import form_names
from harness.dsl.problems import SpecError, integer, one_of, shown
from harness.dsl.state import Spec
from harness.generator.blocks import BLOCKS, block_case
from harness.generator.forms import FORMS
from harness.generator.operations import alone, drawn_kinds
from harness.generator.recipes import recipe_for
from harness.generator.sweeps import Subject, design
from harness.generator.wiring import pair
from harness.ir import Case
from harness.ir.names import Names
from harness.ir.ops import signatures


class Design:
    """For each subject, cases in which every pair of its classes meets, or else the first `most` of them."""

    def __init__(self, spec: Spec, subjects: Mapping[str, Subject], types: str, most: int | None) -> None:
        self.line = spec.line()
        self._spec, self._subjects, self._types = spec, subjects, form_names(types)
        if not self._types:
            raise SpecError('a sweep needs at least one type, such as "float32"')
        self._most = None if most is None else integer(most, "most")
        if self._most is not None and self._most < 1:
            raise SpecError(f"most is at least 1, not {most}")

    def cases(self, names: Names) -> Iterator[Case]:
        for title, subject in self._subjects.items():
            # A seed depends on this subject alone, so editing a spec leaves its other cases as they are.
            seed = " ".join([self._spec.name, title, *self._types])
            covering = design(subject, self._types, seed)
            for form, case in islice(covering.rows(), self._most):
                yield replace(case, name=names.unique(f"{self._spec.name}_{case.name.lower()}_{form}"))
            if not covering.met:
                raise SpecError(f"there is no valid case of {title} in {' or '.join(self._types)}")


class Sweep(Design):
    """Each operation alone."""

    def __init__(self, spec: Spec, operations: str, types: str, most: int | None = None) -> None:
        subjects = {name: partial(alone, operation=name) for name in _operations(operations)}
        super().__init__(spec, subjects, types, most)
        for name in subjects:
            if lacking := [word for word in self._types if FORMS[word].kind not in drawn_kinds(name)]:
                raise SpecError(f"{name} takes no {lacking[0]} data")


class Wiring(Design):
    """Each producer into each consumer."""

    def __init__(
        self, spec: Spec, producers: str, consumers: str, types: str, most: int | None = None
    ) -> None:
        subject = partial(pair, producers=_links(producers), consumers=_links(consumers))
        super().__init__(spec, {"the wiring": subject}, types, most)


class Blocks(Design):
    """Blocks of real networks."""

    def __init__(self, spec: Spec, blocks: str, types: str, most: int | None = None) -> None:
        names = [one_of(word, BLOCKS, "block") for word in _words(blocks, "blocks", "residual attention")]
        super().__init__(spec, {name: partial(block_case, name=name) for name in names}, types, most)


KINDS = (Sweep, Wiring, Blocks)


def _words(given: object, what: str, example: str) -> list[str]:
    if not isinstance(given, str) or not given.split():
        raise SpecError(f'{what} are words in one string, such as "{example}", not {shown(given)}')
    return given.split()


def _operations(given: object) -> list[str]:
    names = [one_of(word, signatures(), "operation") for word in _words(given, "operations", "ADD CONV_2D")]
    if lacking := [name for name in names if not drawn_kinds(name)]:
        raise SpecError(f"{lacking[0]} has no classes to sweep; write a Check for it")
    return list(dict.fromkeys(names))


def _links(given: object) -> list[str]:
    names = _operations(given)
    if lacking := [name for name in names if not recipe_for(signatures()[name])]:
        raise SpecError(f"{lacking[0]} is only drawn alone; write a Sweep or a Check for it")
    return names
