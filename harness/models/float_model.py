"""The float model of `--against`, whose values stand beside those of the model under test."""

import contextlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from harness.errors import InputError
from harness.formats.input_shapes import plain_name
from harness.ir import Array, Case, InvalidGraph, Operand
from harness.ir.network import Layer
from harness.judge.metrics import real_values, squeezed_shape
from harness.models.model import LoadedModel

# What quantisers add to the name of a tensor.
_DECORATION = re.compile(r"(_(QuantizeLinear_(In|Out)put|DequantizeLinear_Output|quantized|dequant))+$")


class FloatModel:
    """Raises `InputError` if the two models' inputs or outputs do not correspond."""

    def __init__(self, tested: LoadedModel, original: LoadedModel, path: Path) -> None:
        self._tested, self._original, self._path = tested, original, path
        self._sources = _matched("inputs", original.inputs, tested.inputs)
        self._twins = _matched("outputs", tested.outputs, original.outputs)
        self._by_name = _unique(original)
        self._names = {index: name for name, index in _unique(tested).items()}
        self._is_fed = False

    def beside_whole(self, whole: Case) -> Case:
        def beside(each: Case) -> Case:
            main = each.graphs[0]
            with self._blamed():
                outputs = self._original.answer(self._inputs([main.operands[i].array() for i in main.inputs]))
            pairs = ((outputs[at], self._original.outputs[at]) for at in self._twins)
            return replace(each, against=tuple(_as_float32(*pair) for pair in pairs))

        first, *others = map(beside, whole.each_set())
        return first.followed_by(others)

    def feed(self, tested: Sequence[Array]) -> None:
        """From now on, layers stand beside what these inputs of the tested model lead to."""
        inputs = self._inputs(tested)
        with self._blamed():
            self._original.feed(inputs)
        self._is_fed = True

    def beside_layer(self, case: Case, layer: Layer) -> Case:
        """The float model runs from its own input on, so the layer shows all that is lost up to it."""
        if not self._is_fed:
            self.feed(self._tested.first_inputs)

        def twin(index: int) -> bytes | None:
            if (other := self._by_name.get(self._names.get(index, ""))) is None:
                return None
            mine, theirs = self._tested.operands[index], self._original.operands[other]
            is_real = mine.type.kind.is_float or bool(mine.type.scale)
            if not (is_real and squeezed_shape(mine.type) == squeezed_shape(theirs.type)):
                return None
            return _as_float32(self._original.activation(other), theirs)

        against = tuple(map(twin, sorted(layer.outputs)))
        return replace(case, against=against) if any(against) and len(against) == len(case.outputs) else case

    @contextlib.contextmanager
    def _blamed(self) -> Iterator[None]:
        try:
            yield
        except InvalidGraph as error:
            raise InputError(f"--against {self._path}: {error}") from None

    def _inputs(self, tested: Sequence[Array]) -> list[Array]:
        def converted(at: int, operand: Operand) -> Array:
            values, declared = tested[at], self._tested.inputs[at].type
            if declared.kind is not operand.type.kind:
                values = real_values(values, declared).astype(operand.type.kind.dtype)
            return values.reshape(operand.type.shape)

        return list(map(converted, self._sources, self._original.inputs))


def _as_float32(values: Array, operand: Operand) -> bytes:
    return real_values(values, operand.type).astype(np.float32).tobytes()


def _plain(operand: Operand) -> str:
    return _DECORATION.sub("", plain_name(operand.name))


def _unique(model: LoadedModel) -> dict[str, int]:
    """The layers' outputs, by their plain names. Where a Q or a DQ repeats a name, the first has it."""
    found: dict[str, int] = {}
    counts = Counter(model.operands[i].name for layer in model.layers for i in layer.outputs)
    for index in (i for layer in model.layers for i in layer.outputs):
        if (operand := model.operands[index]).name and counts[operand.name] == 1:
            found.setdefault(_plain(operand), index)
    return found


def _matched(noun: str, wanted: Sequence[Operand], offered: Sequence[Operand]) -> list[int]:
    """For each that is wanted, the position of its twin: by name if all have one, and else in order."""
    if len(wanted) != len(offered):
        raise InputError(f"the two models have {len(wanted)} and {len(offered)} {noun}")
    names = list(map(_plain, offered))
    is_named = len(set(names)) == len(names) and set(names) == set(map(_plain, wanted))
    positions = [names.index(_plain(x)) for x in wanted] if is_named else list(range(len(wanted)))
    for one, other in zip(wanted, (offered[at] for at in positions), strict=True):
        if squeezed_shape(one.type) != squeezed_shape(other.type):
            shapes = ", and ".join(f'"{x.name}" has the shape {list(x.type.shape)}' for x in (one, other))
            raise InputError(f"the two models' {noun} differ: {shapes}")
    return positions
