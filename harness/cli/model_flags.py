"""The flags that say how a model becomes cases."""

import argparse
import contextlib
import math
import re
import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING

from harness.errors import ConfigError
from harness.formats.registry import ModelFormat, format_of, readable

if TYPE_CHECKING:
    from harness.loading.sources import Source
    from harness.models.options import ModelOptions


def either(formats: Sequence[ModelFormat]) -> str:
    return " or ".join(each.noun for each in formats)


def _heeding(flag: str) -> list[ModelFormat]:
    return [each for each in readable() if flag in each.flags]


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("models").add_argument
    add(
        "--input",
        dest="model_inputs",
        action="append",
        default=[],
        metavar="[NAME=]FILE",
        help="input values: .npy, .npz, an image, or a folder of those (default: seeded ones)",
    )
    add(
        "--image-fit",
        choices=["crop", "stretch"],
        default="",
        help="how an image gets the input's shape (default: crop)",
    )
    add(
        "--image-mean",
        type=_numbers,
        default=(),
        metavar="R,G,B",
        help="is taken from pixels of 0 to 1 (default: 0)",
    )
    add("--image-std", type=_divisors, default=(), metavar="R,G,B", help="then divides them (default: 1)")
    add("--seed", dest="model_seed", type=_seed, default=0, metavar="N", help="for the inputs (default: 0)")
    add(
        "--input-shape",
        dest="model_shapes",
        action="append",
        type=_shape,
        default=[],
        metavar="[NAME=]SHAPE",
        help="an input's shape, where the model leaves it open, such as image=1,224,224,3",
    )
    add(
        "--output-node",
        dest="model_outputs",
        action="append",
        default=[],
        metavar="NAME",
        help="an output of a GraphDef (default: those of test.info, or the nodes that nothing reads)",
    )
    add(
        "--signature",
        dest="model_signature",
        default="",
        metavar="NAME",
        help="the one to test (default: all)",
    )
    add("--relaxed", dest="model_relaxed", action="store_true", help="allow float16 for a model's float32")


def declare_against(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("quantised models").add_argument
    add("--against", default="", metavar="MODEL", help="the float model, to measure what quantisation lost")
    add("--min-cosine", type=_cosine, metavar="X", help="fail a whole model that is less like that one")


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
        options.model_signature,
        vars(options).get("against", ""),
        vars(options).get("min_cosine"),
        options.image_fit,
        options.image_mean,
        options.image_std,
    )


def check(options: argparse.Namespace, sources: Sequence["Source"]) -> None:
    """Raises `ConfigError` for a flag that none of the sources would heed."""
    given, present = read(options), {format_of(source.path) for source in sources if not source.has_test_data}
    for_models = {"--input": given.inputs, "--seed": given.seed, "--relaxed": given.relaxed}
    for_models |= {"--against": given.against, "--image-fit": given.image_fit}
    for_models |= {"--image-mean": given.image_mean, "--image-std": given.image_std}
    if given.min_cosine is not None and not given.against:
        raise ConfigError("--min-cosine compares with a float model; name that with --against")
    for_some = {"--input-shape": given.shapes, "--output-node": given.outputs, "--signature": given.signature}
    for flag, value in (for_models | for_some).items():
        heeding = _heeding(flag) if flag in for_some else readable()
        if value and sources and present.isdisjoint(heeding):
            raise ConfigError(f"{flag} is for {either(heeding)}, and no path is one")


def repeat(options: argparse.Namespace) -> list[str]:
    """The flags that make the same cases again."""
    given = read(options)
    flags = [f"--input={each}" for each in given.inputs]
    if given.seed:
        flags.append(f"--seed={given.seed}")
    for name, shape in given.shapes:
        extents = ",".join(map(str, shape))
        flags.append(f"--input-shape={name}={extents}" if name else f"--input-shape={extents}")
    flags += [f"--output-node={each}" for each in given.outputs]
    if given.signature:
        flags.append(f"--signature={given.signature}")
    values = {"--against": given.against, "--min-cosine": given.min_cosine, "--image-fit": given.image_fit}
    values["--image-mean"], values["--image-std"] = (",".join(map(str, x)) for x in given.images[1:])
    flags += [f"{flag}={value}" for flag, value in values.items() if value not in ("", None)]
    return [*flags, "--relaxed"] if given.relaxed else flags


def _seed(text: str) -> int:
    if not text.isdecimal() or len(text) > 9:
        raise argparse.ArgumentTypeError(f'"{text}" is not a whole number of up to 9 digits')
    return int(text)


def _numbers(text: str) -> tuple[float, ...]:
    with contextlib.suppress(ValueError):
        numbers = tuple(map(float, re.split(r"\s*[, ]\s*", text.strip("[]() "))))
        if all(map(math.isfinite, numbers)):
            return numbers
    raise argparse.ArgumentTypeError(f'"{text}" is not a number, or one for each channel as in 0.5,0.5,0.5')


def _divisors(text: str) -> tuple[float, ...]:
    if min(numbers := _numbers(text)) <= 0:
        raise argparse.ArgumentTypeError(f'"{text}" has a number that is not above 0')
    return numbers


def _cosine(text: str) -> float:
    with contextlib.suppress(ValueError):
        if -1 <= float(text) <= 1:
            return float(text)
    raise argparse.ArgumentTypeError(f'"{text}" is not a number from -1 to 1, such as 0.99')


def _shape(text: str) -> tuple[str, tuple[int, ...]]:
    name, _, extents = text.rpartition("=")
    parts = re.split(r"\s*[,x]\s*", extents.strip("[]() "))
    if not all(part.isdecimal() and len(part) < 11 and int(part) for part in parts):
        raise argparse.ArgumentTypeError(f"{shlex.quote(text)} is not a shape such as image=1,224,224,3")
    return name, tuple(map(int, parts))
