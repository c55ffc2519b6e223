"""A graph that is computed as it grows, so that each operation can be fitted to the values before it."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from harness.generator.data import data
from harness.generator.draw import holding
from harness.generator.recipes import Argument, recipe_for
from harness.generator.scalars import scalars_after
from harness.generator.typed import TypedDraw
from harness.ir import Array, Case, Dialect, InvalidGraph, Job, Lifetime, Operand, Tensor, TensorType
from harness.ir.builder import GraphBuilder, scalar_type
from harness.ir.nnapi.restrictions import output_quantization
from harness.ir.ops import signatures
from harness.ir.signature import F16, F32, I8, I16, U8, U16, Kinds, Signature
from harness.ir.traits import Arithmetic
from harness.reference import Interpreter

_MOST_ELEMENTS = 150_000
_LARGEST_FLOAT32 = 1e30
_TARGETS = (F32, F16, I8, U8, I16, U16)  # of a conversion


class Sketch:
    """A tensor is an `Operand` that holds its values. Methods raise `InvalidGraph` for what makes no test.

    Without a `dialect`, the graph is in NNAPI's until something in it needs more.
    """

    def __init__(self, d: TypedDraw, dialect: Dialect | None = None) -> None:
        self.d = d
        self._is_free = dialect is None
        self._builder = GraphBuilder(
            dialect or (Dialect.GENERAL if d.form.is_beyond_nnapi else Dialect.NNAPI)
        )
        self._before = self._builder.checkpoint(), self._builder.dialect
        self._kept: list[Operand] = []  # so that no other object gets the identity of one

    @property
    def length(self) -> int:
        return len(self._builder.operations)

    def start(self, operation: str) -> list[Operand]:
        """Adds an operation on new data that suits it."""
        signature = signatures()[operation]
        if (recipe := recipe_for(signature)) is None:
            raise InvalidGraph(f"{operation} has no recipe")
        return self.grow(operation, data(self.d, signature, recipe.shape(self.d)))

    def grow(self, operation: str, x: Operand) -> list[Operand]:
        """Adds an operation on `x`, whose other inputs come from its recipe."""
        signature = signatures()[operation]
        recipe = recipe_for(signature)
        if recipe is None or not recipe.takes(x.type.shape):
            raise InvalidGraph(f"{operation} has no recipe for {x.type}")
        arguments = list(recipe.inputs(self.d, x))
        if all(isinstance(each, Operand) for each in arguments):
            arguments += scalars_after(self.d, signature, [t for t in arguments if isinstance(t, Operand)])
        return self.results(operation, arguments, recipe.outputs(arguments))

    def apply(self, operation: str, *arguments: Argument) -> Operand:
        return self.results(operation, arguments, 1)[0]

    def results(self, operation: str, arguments: Sequence[Argument], count: int) -> list[Operand]:
        self._before = self._builder.checkpoint(), self._builder.dialect
        try:
            return self._add(operation, arguments, count)
        except InvalidGraph:
            self.undo()
            raise

    def undo(self) -> None:
        """Removes the last operation."""
        checkpoint, self._builder.dialect = self._before
        self._builder.roll_back(checkpoint)

    def case(self, *shown: Operand) -> Case:
        """Its outputs are these results, and those that nothing reads. Their values are the expected ones."""
        builder = self._builder
        read = {i for op in builder.operations for i in op.inputs} - {builder.places[id(y)] for y in shown}
        graph = builder.graph([i for op in builder.operations for i in op.outputs if i not in read])
        operands = tuple(
            replace(x, name=f"op{i}", data=None if x.lifetime is Lifetime.TEMPORARY else x.data)
            for i, x in enumerate(graph.operands)
        )
        return Case("", (replace(graph, operands=operands),), relaxed=self.d.form.relaxed, bounded=True)

    def _add(self, operation: str, arguments: Sequence[Argument], count: int) -> list[Operand]:
        builder, signature = self._builder, signatures()[operation]
        x = arguments[signature.data_input or 0]
        assert isinstance(x, Operand)
        if self.d.form.relaxed and _sums_its_data(signature):
            self._check_size(np.square(self.d.reals(x)).sum())  # NNAPI lets it sum in float16's range
        given = [each if isinstance(each, Operand) else _scalar(each, x) for each in arguments]
        inputs = list(map(self._place, given))
        usual = output_quantization(operation, Tensor(x.type)) if x.type.kind.is_quantized else None
        if usual and self._is_free and self.d.rarely("result has a range of its own"):
            builder.dialect, usual = Dialect.GENERAL, None

        def choose(position: int, kinds: Kinds) -> TensorType:
            kind = self.d.form.kind if self.d.form.kind in kinds else kinds[0]
            if signature.traits.arithmetic is Arithmetic.CONVERT:
                kind = self.d.choose("result's type", *(each for each in _TARGETS if each in kinds))
            if usual or not kind.is_quantized:
                return TensorType(kind, (), *(usual or ()))
            return self.d.result_type(kind, self._in_float(operation, given, count)[position], x.type)

        try:
            types = self._typed(operation, inputs, builder.infer(operation, inputs, count, choose))
        except InvalidGraph:
            if not self._is_free or builder.dialect is Dialect.GENERAL:
                raise
            builder.dialect = Dialect.GENERAL
            types = self._typed(operation, inputs, builder.infer(operation, inputs, count, choose))
        results = []
        computed = _computed(operation, given, types, builder.dialect)
        for place, y in zip(builder.emit(operation, inputs, types), computed, strict=True):
            if y.kind.is_float and not signature.traits.moves_data:
                self._check_size(y.values)
            builder.change(place, type=y.type, data=y.values.tobytes())
            results.append(builder.operands[place])
            builder.places[id(results[-1])] = place
        self._kept += results
        return results

    def _place(self, x: Operand) -> int:
        if id(x) not in self._builder.places:
            self._kept.append(x)
            self._builder.add(x, id(x))
        return self._builder.places[id(x)]

    def _typed(self, operation: str, inputs: Sequence[int], types: Sequence[TensorType]) -> list[TensorType]:
        # A result that has lost every axis is a vector, as in NNAPI, so that recipes can go on with it.
        outputs = [Operand("", y.with_shape(y.shape or (1,)), Lifetime.TEMPORARY) for y in types]
        if not all(0 < y.type.size <= _MOST_ELEMENTS for y in outputs):
            raise InvalidGraph(f"{operation} has an empty or a very large result")
        return self._builder.check(operation, inputs, outputs)

    def _in_float(self, operation: str, given: Sequence[Operand], count: int) -> list[Array]:
        """Calibration: the results for the real numbers that the inputs stand for."""

        def real(x: Operand) -> Operand:
            is_scaled = x.type.kind.is_quantized or self.d.is_bias(x)
            return holding(TensorType(F32), self.d.reals(x), x.lifetime) if is_scaled else x

        reals = list(map(real, given))
        if signatures()[operation].traits.arithmetic is Arithmetic.CONVERT:
            return [reals[0].array()]
        builder = GraphBuilder(Dialect.GENERAL)
        inputs = list(map(builder.add, reals))
        types = builder.infer(operation, inputs, count, lambda _, kinds: TensorType(kinds[0]))
        results = [y.values for y in _computed(operation, reals, types, Dialect.GENERAL)]
        for values in results:
            self._check_size(values)
        return results

    def _check_size(self, values: Array) -> None:
        """Devices differ on whether a result overflows or stops at the greatest float."""
        largest = 0.9 * F16.largest if self.d.form.is_half else _LARGEST_FLOAT32
        if not np.abs(values.astype(np.float64)).max(initial=0) <= largest:
            raise InvalidGraph("a result is not finite, or nearly overflows")


def _sums_its_data(signature: type[Signature]) -> bool:
    """Or their squares."""
    traits = signature.traits
    return signature.has("radius") or (traits.accumulates and traits.arithmetic is not Arithmetic.DOT)


def _scalar(value: float, like: Operand) -> Operand:
    return holding(scalar_type(value, like.type.kind), value, Lifetime.CONSTANT)


def _computed(
    operation: str, given: Sequence[Operand], types: Sequence[TensorType], dialect: Dialect
) -> list[Tensor]:
    builder = GraphBuilder(dialect)
    inputs = [builder.add(replace(x, lifetime=Lifetime.CONSTANT) if x.data else x) for x in given]
    return Interpreter().run(Job((builder.graph(builder.emit(operation, inputs, types)),), ()))
