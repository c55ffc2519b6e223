"""From a check to its cases, with the reference's outputs as the expected ones."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from msgspec.structs import replace

from harness.dsl.computed.builder import CaseContext, CheckGraph
from harness.dsl.computed.data import Data
from harness.dsl.computed.expressions import Check, OpOutput
from harness.dsl.computed.ranges import checked_range
from harness.dsl.problems import SpecError
from harness.generator.forms import FORMS, Form, Range
from harness.ir import Case, Dialect, Graph, InvalidGraph, Job, Lifetime
from harness.ir.names import Names
from harness.ir.signature import F32, I8
from harness.ir.validate import check_case
from harness.reference import Interpreter, LoopLimit


class Computation:
    def __init__(self, check: Check) -> None:
        self._check = check
        self._ranges: dict[tuple[Form, OpOutput], Range] = {}

    def cases(self, names: Names) -> Iterator[Case]:
        check = self._check
        for layout in check.layouts:
            for word in check.types:
                name = names.unique("_".join(filter(None, (check.name, layout, word))))
                form = dataclasses.replace(FORMS[word], nchw=layout == "nchw")
                try:
                    yield self._case(name, form, repeated=word in check.repeated)
                except (SpecError, InvalidGraph, LoopLimit) as error:
                    raise SpecError(f'case "{name}": {error}', check.line) from None

    def _case(self, name: str, form: Form, repeated: bool) -> Case:
        check = self._check
        version = None if form.relaxed else check.version
        graphs = self._answered(form, check.seeds, check.results)
        first = Case(name, graphs, version, form.relaxed, multinomial_tolerance=check.multinomial_tolerance)
        check_case(first)
        fresh = {x: f"{seed} again" for x, seed in check.seeds.items() if _changes(x)}
        if not (repeated and fresh):
            return first
        second = replace(first, graphs=self._answered(form, check.seeds | fresh, check.results))
        if [x.type for x in first.outputs] != [x.type for x in second.outputs]:
            raise SpecError('its second inputs give outputs of another shape; give the check repeat=""')
        return first.followed_by([second, first])

    def _answered(
        self, form: Form, seeds: Mapping[Data, str], results: Sequence[OpOutput]
    ) -> tuple[Graph, ...]:
        dialect = Dialect.GENERAL if form.is_beyond_nnapi else self._check.dialect
        plan = CaseContext(form, seeds, partial(self._measure, form), dialect)
        main = CheckGraph(plan).graph(results)
        computed = Interpreter().run(Job((main, *plan.subgraphs), ()))
        operands = list(main.operands)
        for place, tensor in zip(main.outputs, computed, strict=True):
            data = None if operands[place].ignored else tensor.values.tobytes() or None
            operands[place] = replace(operands[place], type=tensor.type, data=data)
        return replace(main, operands=tuple(operands)), *plan.subgraphs

    def _measure(self, form: Form, result: OpOutput) -> Range:
        """Calibration: the range that a result has when the first inputs run in float32."""
        # Quantised weights stay, since 4 bits move a result. They also keep the form beyond NNAPI.
        in_float = dataclasses.replace(
            form, kind=F32, weights=form.weights or (I8 if form.is_beyond_nnapi else None)
        )
        if (in_float, result) not in self._ranges:
            main = self._answered(in_float, self._check.seeds, [result])[0]
            values = main.operands[main.outputs[0]].array()
            ends = float(values.min(initial=0)), float(values.max(initial=0))
            self._ranges[in_float, result] = checked_range(ends, f"the range of {result.op.operation}")
        return self._ranges[in_float, result]


def _changes(data: Data) -> bool:
    return data.varies and data.lifetime is Lifetime.INPUT
