"""From a model's path to the `LoadedModel`, with every error naming the file."""

import contextlib
import gc
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from harness import limits
from harness.errors import InputError, suggest
from harness.files import as_text
from harness.formats.registry import ModelFormat, ReadOptions, format_of
from harness.ir import InvalidGraph, Shape
from harness.ir.network import Network
from harness.models.fallback_kernels import StandIns
from harness.models.float_model import FloatModel
from harness.models.input_sets import first_inputs
from harness.models.model import LoadedModel
from harness.models.options import ModelOptions
from harness.models.user_inputs import shapes_given


def _nothing() -> None:
    pass


@contextlib.contextmanager
def open_model(
    path: Path,
    options: ModelOptions,
    progress: Callable[[], None] = _nothing,
    like: Sequence[tuple[str, Shape]] = (),
) -> Iterator[LoadedModel]:
    """Raises `InputError`. `progress` is called between slow steps. `like` stands for `--input`'s shapes."""
    # Other inputs than the first can also break a layer.
    with _loaded(path, options, progress, like) as model, _naming(path, InvalidGraph):
        yield model


@contextlib.contextmanager
def _loaded(
    path: Path, options: ModelOptions, progress: Callable[[], None], like: Sequence[tuple[str, Shape]]
) -> Iterator[LoadedModel]:
    with contextlib.ExitStack() as stack:
        with _naming(path, InputError, InvalidGraph):
            model_format, names = _format(path), signatures_of(path)
            assert model_format.read
            options = replace(options, signature=_chosen(options.signature, names, model_format))
            asked = ReadOptions(
                dict(options.shapes), options.outputs, options.signature, like or shapes_given(options.inputs)
            )
            network, content = model_format.read(path, asked := asked._replace(progress=progress))
            if network.shapes_vary:
                values = first_inputs(network, options)
                network, content = model_format.read(path, asked._replace(values=values))
                options = options.without_inputs()  # the network's inputs now hold them
            if len(content or b"") > 16 * limits.MIB:
                gc.collect()  # a reader's cycles can hold a copy of the weights
            _check_size(network)
            stand_ins = stack.enter_context(contextlib.closing(StandIns(model_format, network, content)))
            name = _name(path, model_format, options.signature if options.signature in names[1:] else "")
            model = LoadedModel(name, model_format, network, content, options, stand_ins, progress)
            stack.callback(model.close)
        yield model


@contextlib.contextmanager
def open_float_model(
    tested: LoadedModel, options: ModelOptions, progress: Callable[[], None]
) -> Iterator[FloatModel]:
    """The one that `options` are against, at the shapes of the tested one. Raises `InputError`."""
    path = Path(options.against)
    with contextlib.ExitStack() as stack:
        try:
            signature = options.signature if options.signature in signatures_of(path) else ""
            own = ModelOptions(signature=signature, outputs=options.outputs)
            like = [("", x.type.shape) for x in tested.inputs]
            original = FloatModel(tested, stack.enter_context(_loaded(path, own, progress, like)), path)
        except InputError as error:
            raise InputError(f"--against {path}: {str(error).removeprefix(f'{path}: ')}") from None
        yield original


def signatures_of(path: Path) -> list[str]:
    """Raises `InputError`."""
    with _naming(path, InputError):
        model_format = _format(path)
        return model_format.signatures(path) if model_format.signatures else []


def _format(path: Path) -> ModelFormat:
    if not os.path.isfile(path):  # noqa: PTH113 (Path's own raises for an overlong path)
        raise InputError("it is not a regular file" if os.path.lexists(path) else "no such file")
    if not (model_format := format_of(path)):
        raise InputError("it is not a model")
    return model_format


def _chosen(wanted: str, names: Sequence[str], model_format: ModelFormat) -> str:
    if not (wanted and model_format.signatures):
        return names[0] if names else ""
    if wanted not in names:
        advice = suggest(wanted, names) or f"; it has {', '.join(filter(None, names)) or 'none'}"
        raise InputError(f'it has no signature "{wanted}"{advice}')
    return wanted


@contextlib.contextmanager
def _naming(path: Path, *kinds: type[Exception]) -> Iterator[None]:
    try:
        yield
    except kinds as error:
        raise InputError(str(error) if str(error).startswith(f"{path}:") else f"{path}: {error}") from None


def _check_size(network: Network) -> None:
    sizes = [0 if operand.data else operand.type.nbytes for operand in network.operands]
    steps = [each.inputs + each.outputs for layer in network.layers for each in layer.operations or [layer]]
    last_uses = {i: at for at, used in enumerate([*steps, network.outputs]) for i in used}
    seen, held, peak = set[int](), 0, 0
    for at, used in enumerate(steps):
        held += sum(sizes[i] for i in set(used) - seen)
        seen.update(used)
        peak = max(peak, held)
        held -= sum(sizes[i] for i in set(used) if last_uses[i] == at)
    for size, limit, when in [
        (peak, limits.ACTIVATION_BYTES, "at one time"),
        (sum(sizes), limits.ALL_ACTIVATION_BYTES, "together"),
    ]:
        if size > limit:
            found, allowed = limits.in_mib(size), limits.in_mib(limit)
            raise InputError(f"its activations take {found} {when}, over the limit of {allowed}")


def _name(path: Path, model_format: ModelFormat, signature: str) -> str:
    name = model_format.model_name(path) if model_format.model_name else path.stem
    return re.sub(r"\s", "_", as_text(f"{name}_{signature}" if signature else name)) or "model"
