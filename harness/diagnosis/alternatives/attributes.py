"""Other values for an enum, a flag, an axis, a number or a list of integers."""

from collections.abc import Iterator
from enum import Enum

import numpy as np

from harness.diagnosis.alternatives.base import Alternative, Site
from harness.ir import Array, Tensor

_USUAL_REALS = (0.0, 1.0, 0.5, 0.2, 0.01, 1e-3, 1e-5)  # the defaults of most frameworks' attributes
_LONGEST_LIST = 16  # an integer tensor with more elements holds data or indices


def alternatives(site: Site) -> Iterator[Alternative]:
    for name, value in site.fields.items():
        match value:
            case Enum():
                for other in (each for each in type(value) if each is not value):
                    words = f"with `{name}` set to {other.name.lower().replace('_', ' ')}"
                    yield Alternative(words, site.changed(**{name: other}))
            case bool():
                yield Alternative(f"with `{name}` flipped", site.changed(**{name: not value}))
            case int() if name == "axis":
                for axis, words, gist in _axes(site, name, value):
                    yield Alternative(words, site.changed(axis=axis), gist)
            case int():
                yield from _integers(site, name, value)
            case float():
                yield from _reals(site, name, value)
            case (int() | float(), int() | float()) if value[0] != value[1]:
                words = f"with the height and width of `{name}` exchanged"
                yield Alternative(words, site.changed(**{name: value[::-1]}))
            case Tensor() if is_parameter(site, value):
                yield from _lists(site, name, value)


def is_parameter(site: Site, x: Tensor) -> bool:
    """Whether it holds axes, extents or indices, and not data."""
    is_data = site.data is not None and x.kind is site.data.kind and not site.op.traits.moves_data
    is_bias = site.op.weights_input is not None and x is site.fields.get("bias")
    return x.kind.is_integer and x in site.inputs and not (x is site.data or is_data or is_bias)


def _axes(site: Site, name: str, axis: int) -> Iterator[tuple[int, str, str]]:
    """An axis comes once for each rule that gives it. The device's other failures tell which rule holds."""
    rank = max(x.rank for x in site.inputs if x is not None)
    rules = {"the last": rank - 1, "the first": 0, "the next": axis + 1, "the one before": axis - 1}
    rules["counted from the other end"] = rank - 1 - axis
    if rank == 4:
        rules |= {
            "as from NHWC to NCHW": (0, 2, 3, 1)[axis % 4],
            "as from NCHW to NHWC": (0, 3, 1, 2)[axis % 4],
        }
    rest = [("another", other) for other in range(rank) if other not in rules.values()]
    for rule, other in (*rules.items(), *rest):
        if other != axis and 0 <= other < rank:
            words = f"with `{name}` set to {other}" + ("" if rule == "another" else f", {rule}")
            yield other, words, f"{name} {rule}"


def _integers(site: Site, name: str, value: int) -> Iterator[Alternative]:
    role = name.replace("_", " ")
    for how, other in {"set to 0": 0, "set to 1": 1, "1 too high": value + 1, "1 too low": value - 1}.items():
        if other == value:
            continue
        if role in site.roles.names:
            compute = site.reread(site.roles.names.index(role), np.array(other))
        else:
            compute = site.changed(**{name: other})
        yield Alternative(f"with `{name}` {how}", compute)


def _reals(site: Site, name: str, value: float) -> Iterator[Alternative]:
    others = {f"set to {each:g}": each for each in _USUAL_REALS}
    if value:
        others |= {"negated": -value, "inverted": 1 / value, "squared": value * value}
    for how, other in others.items():
        if other != value:
            yield Alternative(f"with `{name}` {how}", site.changed(**{name: other}))


def _lists(site: Site, name: str, x: Tensor) -> Iterator[Alternative]:
    values, position = x.values, site.inputs.index(x)
    if name in ("axis", "axes") and values.size == 1 and site.data is not None and site.data.rank:
        for axis, words, gist in _axes(site, name, int(values.item()) % site.data.rank):
            yield Alternative(words, site.reread(position, np.full_like(values, axis)), gist)
    others: dict[str, Array] = {
        "with `{}` ignored": np.zeros_like(values),
        "with `{}` all set to 1": np.ones_like(values),
        "with the first element of `{}` for all": np.full_like(values, values.flat[0] if values.size else 0),
        "with `{}` 1 too high": values + 1,
        "with `{}` 1 too low": values - 1,
        "with the negative elements of `{}` set to 0": np.maximum(values, 0),
        "with the signs of `{}` dropped": np.abs(values),
    }
    if values.ndim:
        others["with `{}` in reverse order"] = values[::-1]
    if values.ndim == 2:
        others["with the two sides of `{}` exchanged"] = values[:, ::-1]
    if values.ndim == 1 and values.size <= _LONGEST_LIST:
        if sorted(values.tolist()) == list(range(values.size)):
            others["with `{}` inverted"] = np.argsort(values)
            others["with `{}` left in order"] = np.sort(values)
        others["with only the first of `{}`"], others["with only the last of `{}`"] = values[:1], values[-1:]
    for words, other in others.items():
        if not np.array_equal(other, values):
            yield Alternative(words.format(name), site.reread(position, other))
