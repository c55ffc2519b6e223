"""Plainer versions of a case: its attributes, ranks and operands. Candidates are as in `shrinking`."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

import numpy as np
from msgspec.structs import replace

from harness import limits
from harness.diagnosis.alternatives.attributes import is_parameter
from harness.diagnosis.alternatives.base import Site
from harness.ir import Array, Case, InvalidGraph, Lifetime, Operand
from harness.ir.attributes import Layout, Scheme
from harness.ir.excerpts import graph_of
from harness.ir.types import Number
from harness.reference.answers import with_main, with_reference_outputs
from harness.triage.shrinking import Candidate, edited, is_given
from harness.triage.sites import sites

#: From one of an operation's inputs to the one that replaces it.
_Edit = Callable[[Operand], Operand]


def simpler_attributes(case: Case) -> Iterator[Candidate]:
    """Every step goes toward 0, so the search ends."""
    for at, site in sites(case):
        scalars: dict[int, float] = {}
        for position, (role, x) in enumerate(zip(site.roles.names, site.inputs, strict=True)):
            if x is None or not _is_settable(_operand(site, position)):
                continue
            if x.kind.is_tensor:
                for values in _smaller_lists(x.values) if is_parameter(site, x) else ():
                    yield _candidate(case, at, {position: partial(_holding, values)})
            elif site.roles.choices.get(role) is Scheme:
                if x.values.item() == Scheme.SAME:
                    yield _candidate(case, at, {position: partial(_holding, np.array(Scheme.VALID))})
            elif role == "layout" and site.fields.get("layout") is Layout.NCHW:
                yield _candidate(case, at, {position: partial(_holding, np.array(False)), 0: _as_nhwc})
            else:
                scalars[position] = x.values.item()
        # A fault may need two attributes to stay equal, and a window cannot shrink below its padding.
        alike = [[p for p in scalars if scalars[p] == value] for value in dict.fromkeys(scalars.values())]
        for group in [*(each for each in alike if len(each) > 1), *([p] for p in scalars)]:
            for value in _smaller(scalars[group[0]]):
                yield _candidate(case, at, dict.fromkeys(group, partial(_holding, np.array(value))))


def lower_ranks(case: Case) -> Iterator[Candidate]:
    """Drops an axis of one element from an operation's data, and from the attributes that count axes."""
    for at, site in sites(case):
        if site.data is None or site.data.rank < 2:
            continue
        rank = site.data.rank
        for axis in (axis for axis, extent in enumerate(site.data.shape) if extent == 1):
            edits: dict[int, _Edit] = {}
            for position, (role, x) in enumerate(zip(site.roles.names, site.inputs, strict=True)):
                if x is None or not _is_settable(_operand(site, position)):
                    continue
                if role in ("axis", "axes", "permutation"):
                    axes = x.values % rank
                    axes = axes[axes != axis] if axes.size > 1 else axes
                    edits[position] = partial(_holding, np.where(axes > axis, axes - 1, axes))
                elif is_parameter(site, x):
                    if x.shape[:1] == (rank,):
                        edits[position] = partial(_holding, np.delete(x.values, axis, 0))
                elif x.rank > 1 and x.rank >= rank - axis and x.shape[axis - rank] == 1:
                    edits[position] = partial(_squeezed, axis - rank)
            if site.op.data_input in edits:
                yield _candidate(case, at, edits)


def fewer_operands(case: Case) -> Iterator[Candidate]:
    """Leaves an optional operand out, or makes a constant of one that is fed, unless it is the first."""
    for at, site in sites(case):
        for position, role in enumerate(site.roles.names):
            operand = _operand(site, position)
            if role in site.roles.optionals and is_given(operand):
                yield _candidate(case, at, {position: partial(_living, Lifetime.OMITTED)})
    main = case.graphs[0]
    for index in main.inputs if not case.more_sets else ():
        if main.operands[index].data and index != main.operations[0].inputs[0]:
            yield partial(_made_constant, case, index)


def plainer_zero_points(case: Case) -> Iterator[Candidate]:
    """To 0, or else to the middle of an unsigned type. Operands that are quantised alike stay so."""
    operands = case.graphs[0].operands
    alike: dict[object, list[int]] = {}
    for index, x in enumerate(operands):
        if x.type.zero_point and x.type.kind.element.number is Number.ASYMMETRIC:
            alike.setdefault((x.type.kind, x.type.scale, x.type.zero_point), []).append(index)
    for indexes in alike.values():
        declared = operands[indexes[0]].type
        middle = (sum(declared.kind.bounds) + 1) // 2
        for plain in dict.fromkeys(each for each in (0, middle) if each != declared.zero_point):
            yield partial(edited, case, partial(_centered_on, plain, indexes), reshaped=False)


def _operand(site: Site, position: int) -> Operand:
    return site.graph.operands[site.operation.inputs[position]]


def _is_settable(operand: Operand) -> bool:
    return operand.lifetime is Lifetime.INPUT or operand.lifetime.is_constant


def _smaller(value: float) -> list[float]:
    if isinstance(value, float):
        return [each for each in (1.0, 0.0) if value not in (0, 1)]
    size = abs(value)
    return [
        each if value > 0 else -each
        for each in dict.fromkeys((0, 1, size // 2, size - 1))
        if 0 <= each < size
    ]


def _smaller_lists(values: Array) -> Iterator[Array]:
    for plain in (0, 1):
        if (values > plain).any():
            yield np.minimum(values, plain)
    for at in range(values.size if values.size <= 2 * limits.RANK else 0):
        for value in _smaller(int(values.flat[at])):
            changed = values.copy()
            changed.flat[at] = value
            yield changed


def _candidate(case: Case, at: int, edits: Mapping[int, _Edit]) -> Candidate:
    return partial(_rewired, case, at, edits)


def _rewired(case: Case, at: int, edits: Mapping[int, _Edit]) -> Case:
    """Each edited input is a new operand, since other operations may share the old one."""
    sets = []
    for each in case.each_set():
        main = each.graphs[0]
        operands, operations = list(main.operands), list(main.operations)
        inputs = list(operations[at].inputs)
        for position, edit in edits.items():
            operands.append(edit(operands[inputs[position]]))
            inputs[position] = len(operands) - 1
        operations[at] = replace(operations[at], inputs=tuple(inputs))
        graph = replace(graph_of(operands, operations, main.dialect), outputs=main.outputs)
        sets.append(with_main(each, graph))
    return edited(sets[0].followed_by(sets[1:]), lambda _, operand: operand, reshaped=True)


def _made_constant(case: Case, index: int) -> Case:
    main = case.graphs[0]
    operands = list(main.operands)
    operands[index] = _living(Lifetime.CONSTANT, operands[index])
    graph = replace(main, operands=tuple(operands), inputs=tuple(i for i in main.inputs if i != index))
    return with_reference_outputs(with_main(case, graph))


def _holding(values: Array, operand: Operand) -> Operand:
    declared = operand.type.with_shape(values.shape, operand.type.static)
    return replace(operand, type=declared, data=values.astype(declared.kind.dtype).tobytes())


def _as_nhwc(operand: Operand) -> Operand:
    if not is_given(operand) or len(operand.type.shape) != 4:
        raise InvalidGraph("only a given image can be transposed")
    return _holding(operand.array().transpose(0, 2, 3, 1), operand)


def _squeezed(axis: int, operand: Operand) -> Operand:
    return _holding(operand.array().squeeze(axis), operand)


def _living(lifetime: Lifetime, operand: Operand) -> Operand:
    return replace(operand, lifetime=lifetime, data=None if lifetime is Lifetime.OMITTED else operand.data)


def _centered_on(zero_point: int, indexes: list[int], index: int, operand: Operand) -> Operand:
    """Its real values stay, as far as the type holds them."""
    if index not in indexes:
        return operand
    if is_given(operand):
        moved = operand.array().astype(np.int64) + zero_point - operand.type.zero_point
        operand = _holding(moved.clip(*operand.type.kind.bounds), operand)
    return replace(operand, type=replace(operand.type, zero_point=zero_point))
