"""Smaller versions of a case that keep its model's own operators, which our graph of them may not trip."""

import contextlib
import itertools
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from harness.errors import InputError
from harness.formats.registry import FORMATS, ModelFormat
from harness.formats.trimming import Trim
from harness.ir import Array, Case, InvalidGraph
from harness.ir.network import Layer
from harness.models.model import LoadedModel
from harness.models.opening import open_model
from harness.models.options import ModelOptions
from harness.triage.shrinking import Candidate, shorter_runs, value_changes


def fewer_layers(case: Case) -> Iterator[Candidate]:
    with contextlib.suppress(InvalidGraph), _opened(case, _content(case), _inputs(case)) as model:
        for layers in itertools.chain(shorter_runs(model.layers), [model.layers] if case.whole else []):
            yield partial(_part, case, model, layers)


def smaller_shapes(case: Case) -> Iterator[Candidate]:
    if case.whole or not (trim := _format(case).trim):  # a whole is cut first, which settles its shapes
        return
    inputs = _inputs(case)

    def trimmed(how: Trim) -> Case:
        if not (content := trim(_content(case), how)):
            raise InvalidGraph("its tensors cannot be shortened so")
        if _size(smaller := _all_of(case, content, list(map(how.values, inputs)))) >= _size(case):
            raise InvalidGraph("it is no smaller")
        return smaller

    for extent in sorted({n for x in case.graphs[0].operands for n in x.type.shape}, reverse=True):
        for kept in sorted({1, extent // 2, extent - 1} - {0, extent, -1}):
            yield from (partial(trimmed, Trim(extent, kept, weights)) for weights in (True, False))


def simpler_inputs(case: Case) -> Iterator[Candidate]:
    main, inputs = case.graphs[0], _inputs(case)
    for at, index in enumerate(main.inputs):
        for change in value_changes(main.operands[index]):
            yield partial(
                _all_of, case, _content(case), [*inputs[:at], change(inputs[at]), *inputs[at + 1 :]]
            )


def _format(case: Case) -> ModelFormat:
    return next(each for each in FORMATS if case.file and each.name == case.file.format)


def _size(case: Case) -> int:
    return sum(x.type.size for x in case.graphs[0].operands)


def _content(case: Case) -> bytes:
    assert case.file
    return case.file.content


def _inputs(case: Case) -> list[Array]:
    return [case.graphs[0].operands[i].array() for i in case.graphs[0].inputs]


@contextlib.contextmanager
def _opened(case: Case, content: bytes, inputs: Sequence[Array]) -> Iterator[LoadedModel]:
    """Raises `InvalidGraph`."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, f"model{_format(case).suffixes[0]}")).write_bytes(content)
        try:
            like = [("", x.shape) for x in inputs]
            with open_model(path, ModelOptions(relaxed=case.relaxed), like=like) as model:
                if [x.type.size for x in model.inputs] != [x.size for x in inputs]:
                    raise InvalidGraph("its inputs are not the case's")
                model.feed(inputs)
                yield model
        except InputError as error:
            raise InvalidGraph(str(error)) from None


def _all_of(case: Case, content: bytes, inputs: Sequence[Array]) -> Case:
    with _opened(case, content, inputs) as model:
        return _part(case, model, model.layers)


def _part(case: Case, model: LoadedModel, layers: Sequence[Layer]) -> Case:
    if not layers or not (part := model.measured(model.part(layers), layers)).file:
        raise InvalidGraph("these layers cannot be cut out")
    return replace(part, name=case.name)
