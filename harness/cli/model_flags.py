"""The flags that say how a `.tflite` model or a GraphDef becomes cases."""

import argparse
import re
import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING

from harness.errors import ConfigError

if TYPE_CHECKING:
    from harness.loading.sources import Source
    from harness.models.options import ModelOptions


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("models").add_argument
    add(
        "--input",
        dest="model_inputs",
        action="append",
        default=[],
        metavar="[NAME=]FILE",
        help="input values, as .npy or .npz (default: seeded ones)",
    )
    add("--seed", dest="model_seed", type=_seed, default=0, metavar="N", help="for the inputs (default: 0)")
    add(
        "--input-shape",
        dest="model_shapes",
        action="append",
        type=_shape,
        default=[],
        metavar="[NAME=]SHAPE",
        help="a GraphDef's input shape, such as image=1,224,224,3",
    )
    add(
        "--output-node",
        dest="model_outputs",
        action="append",
        default=[],
        metavar="NAME",
        help="a GraphDef's output (default: those of test.info, or the nodes that nothing reads)",
    )
    add("--relaxed", dest="model_relaxed", action="store_true", help="allow float16 for a model's float32")


def read(options: argparse.Namespace) -> "ModelOptions":
    from harness.models.options import ModelOptions

    if "model_inputs" not in options:
        return ModelOptions()
    return ModelOptions(
        tuple(options.model_inputs),
        options.model_seed,
        tuple(options.model_shapes),
        tuple(options.model_outputs),
        options.model_relaxed,
    )


def check(options: argparse.Namespace, sources: Sequence["Source"]) -> None:
    """Raises `ConfigError` for a flag that none of the sources would heed."""
    given, models = read(options), [source for source in sources if source.is_model]
    for_models = {"--input": given.inputs, "--seed": given.seed, "--relaxed": given.relaxed}
    for_graphs = {"--input-shape": given.shapes, "--output-node": given.outputs}
    for flags, heeding, kind in (
        (for_models, models, "a .tflite model or a GraphDef"),
        (for_graphs, [source for source in models if not source.is_tflite], "a GraphDef"),
    ):
        for flag, value in flags.items():
            if value and sources and not heeding:
                raise ConfigError(f"{flag} is for {kind}, and no path is one")


def repeat(options: argparse.Namespace) -> list[str]:
    """The flags that make the same cases again."""
    given = read(options)
    shapes = (f"{name}{'=' * bool(name)}{','.join(map(str, shape))}" for name, shape in given.shapes)
    return [
        *(f"--input={each}" for each in given.inputs),
        *[f"--seed={given.seed}"] * bool(given.seed),
        *(f"--input-shape={each}" for each in shapes),
        *(f"--output-node={each}" for each in given.outputs),
        *["--relaxed"] * given.relaxed,
    ]


def _seed(text: str) -> int:
    if not text.isdecimal() or len(text) > 9:
        raise argparse.ArgumentTypeError(f'"{text}" is not a whole number of up to 9 digits')
    return int(text)


def _shape(text: str) -> tuple[str, tuple[int, ...]]:
    name, _, extents = text.rpartition("=")
    parts = re.split(r"\s*[,x]\s*", extents.strip("[]() "))
    if not all(part.isdecimal() and len(part) < 11 and int(part) for part in parts):
        raise argparse.ArgumentTypeError(f"{shlex.quote(text)} is not a shape such as image=1,224,224,3")
    return name, tuple(map(int, parts))
