"""Matches what a user gives to a model's inputs, and settles the extents that the model leaves open."""

from collections.abc import Container, Mapping, Sequence

from harness.errors import InputError, suggest
from harness.formats.registry import ReadOptions
from harness.ir import Shape

#: An extent that is open is a name. All that share one are equal, unless it is empty.
OpenShape = tuple[int | str, ...]


def plain_name(name: str, signature: str = "") -> str:
    """Converters decorate the names that a model's author gave."""
    name = name.removeprefix("serving_default_").removeprefix(f"{signature}_" * bool(signature))
    return name.removesuffix(":0")


def input_position(name: str, names: Sequence[str], taken: Container[int], signature: str = "") -> int:
    """The input of this name, or with none the next that is not taken. Raises `InputError`."""
    plain = [plain_name(each, signature) for each in names]
    fitting = [at for at, each in enumerate(names) if each == name] or [
        at for at, each in enumerate(plain) if name in ("", each)
    ]
    if not fitting:
        advice = suggest(name, names) or f"; there are: {', '.join(names) or 'none'}"
        raise InputError(f'the model has no input "{name}"{advice}')
    if (position := next((at for at in fitting if at not in taken), None)) is None:
        raise InputError(
            f'input "{names[fitting[-1]]}" already has its values, and no other is left for these'
        )
    return position


def settle_shapes(
    inputs: Sequence[tuple[str, OpenShape]], options: ReadOptions, defaults: Sequence[Shape] = ()
) -> list[Shape]:
    """From `--input-shape`, then `--input`'s arrays, then `defaults`, and else 1. Raises `InputError`."""
    names, settled = [name for name, _ in inputs], dict[str, int]()
    shapes = [
        tuple(extent if extent != "" else f"#{position}.{axis}" for axis, extent in enumerate(shape))
        for position, (_, shape) in enumerate(inputs)
    ]
    taken: set[int] = set()
    for name, shape in options.shapes.items():
        try:
            taken.add(at := input_position(name, names, taken, options.signature))
            if not _fits(shapes[at], shape, settled):
                raise InputError(f'input "{names[at]}" has the shape {_shown(shapes[at], settled)}')
        except InputError as error:
            flag = "=".join(filter(None, (name, ",".join(map(str, shape)))))
            raise InputError(f"--input-shape {flag}: {error}") from None
        settled |= _open_extents(shapes[at], shape)
    taken = set()
    for name, shape in options.arrays:
        try:
            taken.add(at := input_position("" if len(names) == 1 else name, names, taken, options.signature))
        except InputError:
            continue  # reading the values says what is wrong, and with which flag
        shape = shape[len(shape) > len(shapes[at]) :]  # an axis before the input's own counts samples
        if len(shape) == len(shapes[at]):
            settled = _open_extents(shapes[at], shape) | settled
    for declared, shape in zip(shapes, defaults, strict=False):
        settled = _open_extents(declared, shape[: len(declared)]) | settled
    return [tuple(max(settled.get(x, 1), 1) if isinstance(x, str) else x for x in shape) for shape in shapes]


def _open_extents(declared: OpenShape, shape: Shape) -> dict[str, int]:
    return {name: extent for name, extent in zip(declared, shape, strict=True) if isinstance(name, str)}


def _fits(declared: OpenShape, shape: Shape, settled: Mapping[str, int]) -> bool:
    if len(declared) != len(shape):
        return False
    known = _open_extents(declared, shape) | dict(settled)
    return shape == tuple(known[x] if isinstance(x, str) else x for x in declared)


def _shown(declared: OpenShape, settled: Mapping[str, int]) -> str:
    def extent(x: int | str) -> str:
        if isinstance(x, int):
            return str(x)
        return "?" if x.startswith("#") else f"{x}={settled[x]}" if x in settled else x

    return f"[{', '.join(map(extent, declared))}]"
