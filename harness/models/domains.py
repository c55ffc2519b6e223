"""Moves seeded inputs to where every root, logarithm, quotient, power and index is defined.

It first tries other ranges for each input. Where no range will do, as before Sqrt(Conv2D(x)), it follows
the gradients back from the elements that are outside.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from harness.errors import InputError
from harness.ir import Array, DataType, InvalidGraph, Operand, Operation
from harness.ir.network import Layer, Network
from harness.ir.ops import signatures
from harness.ir.traits import Domain
from harness.judge.metrics import real_values
from harness.models.gradients import Differentiable

MARGIN = 1 / 16  # from 0, where these operations magnify any rounding before them

_SIZES = (1, 4, 1 / 4, 16, 1 / 16, 256)
_MOST_TRIALS = 400
_LEAST_TRIALS = 24
_WORK = 6_000_000  # elements that a search may compute
_OPERATION_WORK = 5_000  # what starting one operation costs, in elements
_POLISHING_STEPS = 25
_MOMENTUM = 0.6

#: Runs a network on some inputs, and shows a function each operand's index and values.
Run = Callable[[Sequence[Array], Callable[[int, Array], None]], object]


def into_domain(
    network: Network, inputs: list[Array], rng: np.random.RandomState, run: Run | None = None
) -> list[Array]:
    """An input that holds data keeps it. Raises `InputError` if no values are found for the others.

    With `run`, a large network is first tried as it is. A search takes dozens of runs, and much memory.
    """
    if not any(domain_of(op) is not Domain.ANY for op in _operations(network)):
        return inputs
    values = dict(zip(network.inputs, inputs, strict=True))
    origins = _origins(network)
    values |= _indices(network, origins, values, rng)
    rules, indexed = list(_rules(network, origins)), [values[i] for i in network.inputs]
    is_large = sum(x.type.size for x in network.operands) > _WORK
    if not rules or (run and is_large and _keeps(rules, network, indexed, run)):
        return indexed
    values = _DomainSearch(network, rules, origins, values, rng).run()
    return [values[i] for i in network.inputs]


def _keeps(rules: Sequence["_Rule"], network: Network, inputs: list[Array], run: Run) -> bool:
    broken, by_operand = [], defaultdict(list)
    for rule in rules:
        by_operand[rule.operand].append(rule)

    def watch(index: int, values: Array) -> None:
        for rule in by_operand.get(index, ()):
            if rule.is_broken(real_values(values, network.operands[index].type)):
                broken.append(rule)

    try:
        run(inputs, watch)
    except InvalidGraph:
        return False
    return not broken


def domain_of(op: Operation) -> Domain:
    return signatures()[op.type].traits.domain


def _operations(network: Network) -> Iterator[Operation]:
    return (op for layer in network.layers for op in layer.operations)


def _origins(network: Network) -> dict[int, frozenset[int]]:
    """The seeded inputs behind each operand. What follows a layer without operations is left out."""
    origins = {
        i: frozenset(() if x.data or i not in network.inputs else (i,))
        for i, x in enumerate(network.operands)
    }
    for layer in network.layers:
        for index in layer.outputs if layer.missing else ():
            del origins[index]
        for op in layer.operations:
            known = all(i in origins for i in op.inputs)
            for index in op.outputs:
                del origins[index]
                if known:
                    origins[index] = frozenset().union(*(origins[i] for i in op.inputs))
    return origins


def _indices(
    network: Network,
    origins: dict[int, frozenset[int]],
    values: dict[int, Array],
    rng: np.random.RandomState,
) -> dict[int, Array]:
    """Values for the integer inputs that index a table."""
    lookups = [op for op in _operations(network) if domain_of(op) is Domain.INDEX]
    bounds: dict[int, int] = {}
    for op in lookups:
        signature = signatures()[op.type]
        table, indices = op.inputs[signature.data_input or 0], op.inputs[signature.domain_input]
        scalars = (x for i in op.inputs if (x := network.operands[i]).type.kind is DataType.INT32)
        axis = int(next(scalars).array()) if signature.has("axis") else 0
        for i in origins.get(indices, ()):
            if network.operands[i].type.kind.is_integer:
                rows = network.operands[table].type.shape[axis]
                bounds[i] = min(bounds.get(i, rows), rows)
    if not bounds:
        return {}
    part = Differentiable(network, [i for op in lookups for i in op.outputs if i in origins])
    # Arithmetic on the way can take an index beyond its table, so the range narrows until none is.
    for halvings in range(max(bounds.values()).bit_length()):
        drawn = {i: rng.randint(max(n >> halvings, 1), size=values[i].shape) for i, n in bounds.items()}
        drawn = {i: each.astype(values[i].dtype) for i, each in drawn.items()}
        try:
            part.run(values | drawn)
        except InvalidGraph:
            continue
        return drawn
    return {}


@dataclass(frozen=True)
class _Rule:
    """An operand that must stay clear of 0."""

    layer: Layer
    operand: int
    signed: bool  # whether it may be below 0
    zero: bool  # whether it may be exactly 0, as after a RELU or in a padding
    quantized: bool

    def is_broken(self, x: Array) -> bool:
        """A quantiser rounds a small variance to 0 for real inputs too, and the result then saturates."""
        return bool((self.outside(x) & ~((x == 0) & self.quantized)).any())

    def outside(self, x: Array) -> Array:
        return np.asarray(~np.isfinite(x) | ((x < 0) & (not self.signed)) | ((x == 0) & (not self.zero)))

    def shortfall(self, x: Array, margin: float) -> Array:
        """How far each element must move to be that clear of 0."""
        if self.signed:
            return np.where(x < 0, np.minimum(-margin - x, 0), np.maximum(margin - x, 0))
        return np.where((x == 0) & self.zero, 0, np.maximum(margin - x, 0))


def _rules(network: Network, origins: dict[int, frozenset[int]]) -> Iterator[_Rule]:
    for layer in network.layers:
        for op in layer.operations:
            domain, operand = domain_of(op), op.inputs[signatures()[op.type].domain_input]
            if domain in (Domain.ANY, Domain.INDEX) or not origins.get(operand):
                continue
            signed = domain is Domain.NOT_ZERO
            if domain is Domain.BASE and (exponent := network.operands[op.inputs[1]]).data:
                signed = bool((exponent.array() % 1 == 0).all())
                if signed and (exponent.array() >= 0).all():
                    continue
            quantized = network.operands[operand].type.kind.is_quantized and not signed
            yield _Rule(layer, operand, signed, domain is Domain.NOT_NEGATIVE, quantized)


@dataclass(frozen=True, order=True)
class _Trial:
    """Inputs, which are better the fewer elements they leave outside, and then the fewer near 0."""

    outside: int
    near: int
    inputs: dict[int, Array] = field(compare=False)
    culprit: _Rule | None = field(compare=False)
    values: dict[int, Array] = field(compare=False)


class _DomainSearch:
    def __init__(
        self,
        network: Network,
        rules: Sequence[_Rule],
        origins: dict[int, frozenset[int]],
        seeded: dict[int, Array],
        rng: np.random.RandomState,
    ) -> None:
        self._operands, self._rules, self._seeded, self._rng = network.operands, rules, seeded, rng
        self._free = sorted(frozenset().union(*(origins[rule.operand] for rule in rules)))
        self._part = Differentiable(network, [rule.operand for rule in rules])
        work = self._part.size + _OPERATION_WORK * len(self._part.operations)
        self._allowed = min(max(_WORK // max(work, 1), _LEAST_TRIALS), _MOST_TRIALS)

    def run(self) -> dict[int, Array]:
        try:
            start = self._try(self._seeded)
        except InvalidGraph:
            return self._seeded  # whoever runs the model says what is wrong with it
        best = start
        with np.errstate(all="ignore"):
            if best.outside:
                best = self._ranged(best)
            # A range that leaves elements outside may leave them far outside, so it comes second.
            for origin in (start, best) if best.outside and best is not start else (best,):
                best = min(best, self._descended(origin))
                if not best.outside:
                    break
            if best.near and not start.outside:
                best = self._ranged(best)
        if best.culprit:
            layer = best.culprit.layer
            raise InputError(
                f'no seeded input was found that keeps layer {layer.index} ({layer.operator} "{layer.name}") '
                "inside its domain, which a constant or a padding may rule out; give values with --input"
            )
        return best.inputs

    def _try(self, inputs: dict[int, Array]) -> _Trial:
        values = self._part.run(inputs)
        reals = [self._part.real(rule.operand, values) for rule in self._rules]
        pairs = list(zip(self._rules, reals, strict=True))
        outside = [int(rule.outside(x).sum()) for rule, x in pairs]
        near = sum(int(np.count_nonzero(rule.shortfall(x, MARGIN))) for rule, x in pairs)
        culprit = next((rule for rule, x in pairs if rule.is_broken(x)), None)
        return _Trial(sum(outside), near, inputs, culprit, values)

    def _better(self, best: _Trial, changes: dict[int, Array]) -> _Trial:
        try:
            return min(best, self._try(best.inputs | changes))
        except InvalidGraph:  # such as an index that is computed from these inputs
            return best

    def _ranged(self, best: _Trial) -> _Trial:
        """Gives one sign and one size to all inputs together, and then to each alone."""
        groups = [self._free, *([i] for i in self._free if len(self._free) > 1)]
        sizes = _SIZES if best.outside else _SIZES[:1]
        options = [(sign, size, group) for size in sizes for group in groups for sign in (1, -1, 0)]
        for sign, size, group in options[: self._allowed]:
            if not best.outside and (not best.near or size != 1):
                break
            best = self._better(best, {i: self._in_range(i, sign, size) for i in group})
        return best

    def _in_range(self, index: int, sign: int, size: float) -> Array:
        """The seeded values, from a quarter of `size` to all of it. A sign of 0 keeps their own."""
        operand = self._operands[index]
        unit = self._part.real(index, self._seeded)
        if not unit.any():
            unit = self._rng.uniform(-1, 1, unit.shape)
        if not operand.type.kind.is_float:
            unit, size = unit / np.abs(unit).max(), size * _reach(operand)
        return _stored(size * (sign or np.where(unit < 0, -1, 1)) * (1 + 3 * np.abs(unit)) / 4, operand)

    def _descended(self, best: _Trial) -> _Trial:
        here, polishing = best, 0
        speed: dict[int, Array] = {}
        for _ in range(self._allowed):
            if not best.outside:
                polishing += 1
            if (
                not (best.near or best.outside)
                or polishing > _POLISHING_STEPS
                or not (step := self._step(here))
            ):
                break
            speed = {i: move + _MOMENTUM * speed.get(i, 0) for i, move in step.items()}
            try:
                here = self._try(here.inputs | {i: self._moved(i, here, move) for i, move in speed.items()})
            except InvalidGraph:
                break
            best = min(best, here)
        return best

    def _step(self, here: _Trial) -> dict[int, Array]:
        """The move along the gradients that would close the shortfalls, if the model were linear."""
        pulls: dict[int, Array] = {}
        for rule in self._rules:
            x = np.nan_to_num(self._part.real(rule.operand, here.values), posinf=1, neginf=1)
            # It aims well past the margin, so that neighbours' steps do not pull an element back.
            pull = rule.shortfall(x, 3 * MARGIN) * (rule.shortfall(x, 1.5 * MARGIN) != 0)
            pulls[rule.operand] = pulls.get(rule.operand, 0) + pull
            if rule.outside(x).any():
                break  # what follows it is not a number yet
        gradients = self._part.pull_back(pulls, here.values)
        moves = {i: gradients[i] for i in self._free if i in gradients}
        steepness = sum(float(np.square(move).sum()) for move in moves.values())
        if not 0 < steepness < math.inf:
            return {}
        length = sum(float(np.square(pull).sum()) for pull in pulls.values()) / steepness
        return {i: length * move for i, move in moves.items()}

    def _moved(self, index: int, trial: _Trial, step: Array) -> Array:
        real = self._part.real(index, trial.inputs)
        limit = 1 + np.abs(real) / 2  # a flat gradient asks for a leap
        return _stored(real + np.clip(step, -limit, limit), self._operands[index])


def _reach(operand: Operand) -> float:
    """What a float's 1 is to an input of another type."""
    declared = operand.type
    if not declared.kind.is_quantized:
        return 8
    return declared.scale * max(abs(end - declared.zero_point) for end in declared.kind.bounds)


def _stored(real: Array, operand: Operand) -> Array:
    declared = operand.type
    if declared.kind.is_float:
        return np.asarray(real, declared.kind.dtype)
    if declared.kind is DataType.TENSOR_BOOL8:
        return real > 0
    steps = np.rint(real / (declared.scale or 1)) + declared.zero_point
    return np.asarray(np.clip(steps, *declared.kind.bounds), declared.kind.dtype)
