"""One operation into another. An optimiser fuses them, or changes the layout between them."""

import math
from collections.abc import Sequence

from msgspec.structs import replace

from harness.generator.sketch import Sketch
from harness.generator.typed import TypedDraw
from harness.ir import Case, InvalidGraph, Lifetime, Operand
from harness.ir.ops import signatures

_MOST_TRIES = 4


def image(d: TypedDraw) -> Operand:
    """An input as a network has: a small image whose channels fill vectors, or do not."""
    channels = d.number("channels", (8, 16), (3,), (4, 12), (5, 6, 10, 18), (32, 64))
    height, width = d.among(
        "image", {"square": (d.pick(6, 8),) * 2, "oblong": d.pick((5, 8), (6, 7), (9, 4))}
    )
    return d.operand(d.uniform((d.choose("batch", 1, rare=[2]), height, width, channels), 2.5))


def joined(s: Sketch, operation: str, x: Operand) -> Operand:
    """The first result of an operation on `x`, in ordinary classes. `x` becomes an image if it must."""
    shape = x.type.shape
    if len(shape) < (4 if signatures()[operation].has("layout") else 2) or len(shape) > 4:
        x = s.apply("RESHAPE", x, s.d.parameter([1, math.prod(shape[:-2]), *(1, *shape)[-2:]]))
    for _ in range(_MOST_TRIES):
        try:
            span = "fitted" if s.d.chance(0.7) else "wider"
            with s.d.ordinary({"result's range": span, "result's type": x.type.kind}):
                y = s.grow(operation, x)[0]
        except InvalidGraph:
            continue
        if y.array().min() < y.array().max():  # or the next operation would have little to get wrong
            return y
        s.undo()
    raise InvalidGraph(f"{operation} does not suit {x.type}")


def pair(d: TypedDraw, producers: Sequence[str], consumers: Sequence[str]) -> Case:
    producer, consumer = d.choose("producer", *producers), d.choose("consumer", *consumers)
    use = d.choose("use", "read once", "also an output", "read twice")
    s = Sketch(d)
    y = joined(s, producer, image(d))
    joined(s, consumer, y)
    if use == "read twice":
        with d.ordinary():
            s.apply("ADD", y, d.like(y, y.type.shape[-1:], Lifetime.CONSTANT), 0)
    return replace(s.case(*[y] * (use == "also an output")), name=f"{producer}_{consumer}")
