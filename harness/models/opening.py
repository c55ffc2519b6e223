"""From a model's path to the `LoadedModel`, with every error naming the file."""

import contextlib
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from harness import limits
from harness.errors import InputError
from harness.files import as_text
from harness.formats.registry import ModelFormat, format_of
from harness.ir import InvalidGraph
from harness.ir.network import Network
from harness.models.fallback_kernels import StandIns
from harness.models.model import LoadedModel
from harness.models.options import ModelOptions


def _nothing() -> None:
    pass


@contextlib.contextmanager
def open_model(
    path: Path, options: ModelOptions, progress: Callable[[], None] = _nothing
) -> Iterator[LoadedModel]:
    """Raises `InputError`. `progress` is called between the steps that take time."""
    with contextlib.ExitStack() as stack:
        with _naming(path, InputError, InvalidGraph):
            if not os.path.isfile(path):  # noqa: PTH113 (Path's own raises for an overlong path)
                raise InputError("it is not a regular file" if os.path.lexists(path) else "no such file")
            if not (model_format := format_of(path)):
                raise InputError("it is not a model")
            assert model_format.read
            network, content = model_format.read(path, dict(options.shapes), options.outputs)
            _check_size(network)
            stand_ins = stack.enter_context(contextlib.closing(StandIns(model_format, network, content)))
            name = _name(path, model_format)
            model = LoadedModel(name, model_format, network, content, options, stand_ins, progress)
        with _naming(path, InvalidGraph):  # other inputs than the first can also break a layer
            yield model


@contextlib.contextmanager
def _naming(path: Path, *kinds: type[Exception]) -> Iterator[None]:
    try:
        yield
    except kinds as error:
        raise InputError(str(error) if str(error).startswith(f"{path}:") else f"{path}: {error}") from None


def _check_size(network: Network) -> None:
    size = sum(operand.type.nbytes for operand in network.operands if not operand.data)
    if size > limits.ACTIVATION_BYTES:
        limit = limits.in_mib(limits.ACTIVATION_BYTES)
        raise InputError(f"its activations take {limits.in_mib(size)} together, over the limit of {limit}")


def _name(path: Path, model_format: ModelFormat) -> str:
    name = model_format.model_name(path) if model_format.model_name else path.stem
    return re.sub(r"\s", "_", as_text(name)) or "model"
