"""A case's operations with the values that they get, and whether they are defined for those."""

import contextlib
from collections.abc import Iterator

import numpy as np

from harness.diagnosis.alternatives.base import Site
from harness.ir import Case, InvalidGraph, Tensor
from harness.ir.traits import Domain
from harness.ir.types import ValueUnknown
from harness.reference import LoopLimit, Machine
from harness.reference.activations import activations


def sites(case: Case) -> Iterator[tuple[int, Site]]:
    main = case.graphs[0]
    with contextlib.suppress(InvalidGraph, LoopLimit):
        values = activations(case)
        tensors = [
            Tensor(x.type.with_shape(array.shape), array) if array.size else None
            for x, array in zip(main.operands, values, strict=True)
        ]
        for at, operation in enumerate(main.operations):
            with contextlib.suppress(InvalidGraph, ValueUnknown, LookupError):
                yield at, Site(main, operation, [tensors[i] for i in operation.inputs])


def is_defined(case: Case) -> bool:
    """The reference answers more than that, such as a power of a negative number, with a NaN."""
    return all(
        _is_in_domain(site) and _declares_its_shape(site)
        for each in case.each_set()
        for _, site in sites(each)
    )


def _is_in_domain(site: Site) -> bool:
    domain = site.op.traits.domain
    if domain in (Domain.ANY, Domain.INDEX) or (x := site.inputs[site.op.domain_input]) is None:
        return True  # the reference itself refuses an index that is out of range
    values = Machine().numbers(x)
    if domain is Domain.BASE and (y := site.inputs[1]):
        exponents = Machine().numbers(y)
        is_whole = exponents == np.round(exponents)
        return bool(((values > 0) | (is_whole & ((values != 0) | (exponents > 0)))).all())
    holds = {Domain.POSITIVE: np.greater, Domain.NOT_NEGATIVE: np.greater_equal}.get(domain, np.not_equal)
    return bool(holds(values, 0).all())


def _declares_its_shape(site: Site) -> bool:
    declared = site.fields.get("output_shape")
    return not isinstance(declared, Tensor) or tuple(declared.values) == site.roles.results[0].shape
