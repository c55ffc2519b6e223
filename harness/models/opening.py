"""From a model's path to the `Model`, with every error naming the file."""

import contextlib
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from harness import limits
from harness.errors import InputError
from harness.files import read_bytes
from harness.ir import InvalidGraph
from harness.ir.network import Network
from harness.loading.sources import TFLITE_SUFFIX, as_text
from harness.models.fallback_kernels import StandIns
from harness.models.model import Model
from harness.models.options import ModelOptions


def _nothing() -> None:
    pass


@contextlib.contextmanager
def open_model(path: Path, options: ModelOptions, progress: Callable[[], None] = _nothing) -> Iterator[Model]:
    """Raises `InputError`. `progress` is called between the steps that take time."""
    with contextlib.ExitStack() as stack:
        with _naming(path, InputError, InvalidGraph):
            network, content = _read(path, options)
            _check_size(network)
            stand_ins = stack.enter_context(contextlib.closing(StandIns(network, content)))
            model = Model(_name(path), network, content, options, stand_ins, progress)
        with _naming(path, InvalidGraph):  # other inputs than the first can also break a layer
            yield model


@contextlib.contextmanager
def _naming(path: Path, *kinds: type[Exception]) -> Iterator[None]:
    try:
        yield
    except kinds as error:
        raise InputError(str(error) if str(error).startswith(f"{path}:") else f"{path}: {error}") from None


def _read(path: Path, options: ModelOptions) -> tuple[Network, bytes | None]:
    if not os.path.isfile(path):  # noqa: PTH113 (Path's own raises for an overlong path)
        raise InputError("it is not a regular file" if os.path.lexists(path) else "no such file")
    if path.suffix.lower() != TFLITE_SUFFIX:
        from harness.formats import graphdef

        return graphdef.read_network(path, dict(options.shapes), options.outputs), None
    from harness.formats.tflite.reader import read_network

    content = read_bytes(path, limits.MODEL_BYTES)
    return read_network(content), content


def _check_size(network: Network) -> None:
    size = sum(operand.type.nbytes for operand in network.operands if not operand.data)
    if size > limits.ACTIVATION_BYTES:
        limit = limits.in_mib(limits.ACTIVATION_BYTES)
        raise InputError(f"its activations take {limits.in_mib(size)} together, over the limit of {limit}")


def _name(path: Path) -> str:
    """Samsung ONE calls each graph `test.pbtxt`, in a folder of its own."""
    name = path.absolute().parent.name if path.name == "test.pbtxt" else path.stem
    return re.sub(r"\s", "_", as_text(name)) or "model"
