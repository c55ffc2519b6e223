"""Which cases a command means: `-k` expressions, exact names and shards."""

import re
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NoReturn

from harness.errors import ConfigError
from harness.formats.onnx.reader.entry import quantized_forms
from harness.formats.onnx.reader.layout import FOLDER_ORACLE
from harness.ir import Case
from harness.ir.subject import subject_operations
from harness.models.options import ModelOptions


@dataclass(frozen=True)
class Selection:
    """As in pytest, `expression` joins words with and, or, not and brackets.

    A word matches any part of the case's name, its spec or its subject operations, in either case.
    """

    expression: str = ""
    names: frozenset[str] = frozenset()
    shard: tuple[int, int] | None = None  # (index from 1, count)
    derived: bool = False  # whether each float case brings its other forms
    models: ModelOptions = field(default_factory=ModelOptions)

    def __post_init__(self) -> None:
        self._holds_for("")

    def among(
        self, spec: str, cases: Iterable[Case], progress: Callable[[], None] | None = None
    ) -> list[Case]:
        from harness.judge.drift import with_drift_measured

        return [with_drift_measured(case, progress) for case in self.filter(spec, cases, progress)]

    def filter(
        self, spec: str, cases: Iterable[Case], progress: Callable[[], None] | None = None
    ) -> Iterator[Case]:
        """A spec's cases are dealt round the shards, so no other spec, path or filter can move one."""
        index, count = self.shard or (1, 1)
        first = None
        for position, case in enumerate(_with_derived(cases, progress) if self.derived else cases):
            if first is None:
                first = zlib.crc32(case.name.encode())
            if (first + position) % count == index - 1 and self.admits(spec, case):
                yield case

    def admits(self, spec: str, case: Case) -> bool:
        return self._matches(spec, case.name, subject_operations(case) if self.expression else ())

    def may_need(self, spec: str, name: str, operations: Sequence[str]) -> bool:
        """Whether a model's case has to be made. Shards count all, and a form comes from its float case."""
        if self.shard or (self.derived and self.expression):
            return True
        is_source = self.derived and any(each.startswith(f"{name}_auto_") for each in self.names)
        return is_source or self._matches(spec, name, operations)

    def _matches(self, spec: str, name: str, operations: Sequence[str]) -> bool:
        if self.names and name not in self.names:
            return False
        return not self.expression or self._holds_for(" ".join((spec, name, *operations)))

    def _holds_for(self, text: str) -> bool:
        try:
            return _Evaluation(self.expression, text.lower()).whole()
        except RecursionError:
            raise ConfigError("-k: the expression is nested too deeply") from None


def _with_derived(cases: Iterable[Case], progress: Callable[[], None] | None) -> Iterator[Case]:
    from harness.dsl.auto import forms_beside
    from harness.judge.drift import with_drift_due

    # A model's cases come one by one, and none has a form's name.
    names = {case.name for case in cases} if isinstance(cases, Sequence) else set()
    for case in cases:
        if progress:
            progress()
        yield case
        if case.oracle == FOLDER_ORACLE and case.file:
            yield from (form for form in quantized_forms(case) if form.name not in names)
        else:
            yield from (with_drift_due(form) if case.drift else form for form in forms_beside(case, names))


class _Evaluation:
    def __init__(self, expression: str, text: str) -> None:
        self._expression = expression
        self._tokens = deque(re.findall(r"[()]|[^\s()]+", expression))
        self._text = text

    def whole(self) -> bool:
        value = self._any() if self._tokens else True
        if self._tokens:
            self._fail('"and" or "or"')
        return value

    def _any(self) -> bool:
        value = self._all()
        while self._accept("or"):
            value |= self._all()
        return value

    def _all(self) -> bool:
        value = self._term()
        while self._accept("and"):
            value &= self._term()
        return value

    def _term(self) -> bool:
        if self._accept("not"):
            return not self._term()
        if self._accept("("):
            value = self._any()
            return value if self._accept(")") else self._fail('")"')
        if not self._tokens or self._tokens[0] in ("and", "or", ")"):
            self._fail("a word")
        return self._tokens.popleft().lower() in self._text

    def _accept(self, token: str) -> bool:
        return bool(self._tokens and self._tokens[0] == token and self._tokens.popleft())

    def _fail(self, wanted: str) -> NoReturn:
        place = f'before "{self._tokens[0]}"' if self._tokens else "at the end"
        raise ConfigError(f'-k "{self._expression}": expected {wanted} {place}')
