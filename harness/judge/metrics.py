"""How alike two models' outputs are: cosine, SQNR and top-1 agreement. `docs/models.md` defines them."""

import math
from collections.abc import Iterable, Sequence

import msgspec
import numpy as np

from harness.ir import Array, Case, Graph, TensorType
from harness.ir.ops import signatures
from harness.ir.ops.conversion import Dequantize, Quantize
from harness.ir.ops.normalization import LogSoftmax, Softmax
from harness.ir.traits import Arithmetic
from harness.judge.comparison import LEAST_MASK

MOST_DECIBELS = 200.0  # which stands for no noise at all, since JSON has no infinity

#: An output's position, the values that count as right, and those that came out.
_Pair = tuple[int, Array, Array]


class Metrics(msgspec.Struct, frozen=True, omit_defaults=True):
    """The device beside the reference. With a float model, the device and the reference beside that."""

    cosine: float
    sqnr_db: float
    top1: float | None = None
    against: "Metrics | None" = None
    quantization: "Metrics | None" = None

    def __str__(self) -> str:
        top1 = "" if self.top1 is None else f", top-1 {math.floor(self.top1 * 1000) / 10:g}%"
        sqnr = "no noise" if self.sqnr_db >= MOST_DECIBELS else f"SQNR {self.sqnr_db:.1f} dB"
        return f"cosine {cosine_text(self.cosine)}, {sqnr}{top1}"


def cosine_text(cosine: float) -> str:
    """Rounded down, so that it never seems to reach a bound that it missed."""
    return f"{math.floor(cosine * 1e6 + 1e-6) / 1e6:.6f}".rstrip("0").rstrip(".")


def real_values(values: Array, declared: TensorType) -> Array:
    numbers = values.astype(np.float64)
    return (numbers - declared.zero_point) * declared.scale if declared.scale else numbers


def metrics_of(case: Case, outputs: Sequence[Sequence[Array]]) -> Metrics | None:
    """`outputs` are the device's, for each input set. None if they do not have the right sizes."""
    sets = case.each_set()
    sizes = [[y.array().size for y in each.outputs] for each in sets]
    if sizes != [[y.size for y in arrays] for arrays in outputs]:
        return None
    types = [y.type for y in case.outputs]
    judged = [at for at, y in enumerate(case.outputs) if not y.ignored and y.array().size]

    def expected(number: int, at: int) -> Array:
        return real_values(sets[number].outputs[at].array(), types[at])

    def actual(number: int, at: int) -> Array:
        return real_values(outputs[number][at], types[at])

    def in_float(number: int, at: int) -> Array:
        return np.frombuffer(sets[number].against[at] or b"", np.float32).astype(np.float64)

    places = [(number, at) for number in range(len(sets)) for at in judged]
    shared = [(number, at) for number, at in places if case.against and case.against[at]]
    own = _summed_up(case, ((at, expected(n, at), actual(n, at)) for n, at in places))
    return own and msgspec.structs.replace(
        own,
        against=_summed_up(case, ((at, in_float(n, at), actual(n, at)) for n, at in shared)),
        quantization=_summed_up(case, ((at, in_float(n, at), expected(n, at)) for n, at in shared)),
    )


def _summed_up(case: Case, pairs: Iterable[_Pair]) -> Metrics | None:
    """The worst of any output and sample, and the share of all rows of scores."""
    cosines, decibels, agreements = [], [], list[bool]()
    main = case.graphs[0]
    scores = [case.whole and _holds_scores(main, index) for index in main.outputs]
    for at, right, got in pairs:
        cosine, sqnr = _likeness(right.ravel(), got.ravel())
        cosines.append(cosine)
        decibels.append(sqnr)
        if scores[at]:
            classes = squeezed_shape(case.outputs[at].type)[-1]
            right, got = right.reshape(-1, classes), got.reshape(-1, classes)
            chosen = np.take_along_axis(right, got.argmax(1)[:, None], 1)[:, 0]
            agreements += ((chosen == right.max(1)) & ~np.isnan(got).any(1)).tolist()
    if not cosines:
        return None
    top1 = sum(agreements) / len(agreements) if agreements else None
    return Metrics(round(min(cosines), 9), round(min(decibels), 2), top1)


def _likeness(right: Array, got: Array) -> tuple[float, float]:
    """A mask or a NaN that both hold would drown the rest, and is left out."""
    with np.errstate(all="ignore"):
        is_masked = (np.abs(right) >= LEAST_MASK) & (np.sign(right) * got >= np.finfo(np.float16).max)
        kept = ~(is_masked | (np.isnan(right) & np.isnan(got)))
        right, got = right[kept], got[kept]
        signal, theirs, noise = (float(np.dot(x, x)) for x in (right, got, got - right))
        if noise == 0:
            return 1.0, MOST_DECIBELS
        if not (signal and math.isfinite(signal + theirs + noise)):
            return 0.0, -MOST_DECIBELS
        cosine = float(np.dot(right, got)) / math.sqrt(signal) / math.sqrt(theirs) if theirs else 0.0
    sqnr = 10 * (math.log10(signal) - math.log10(noise))
    return min(max(cosine, -1.0), 1.0), min(max(sqnr, -MOST_DECIBELS), MOST_DECIBELS)


def squeezed_shape(declared: TensorType) -> list[int]:
    return [extent for extent in declared.shape if extent != 1]


def _holds_scores(graph: Graph, index: int) -> bool:
    """Whether an output is one row of numbers, or rows that a softmax or a product of matrices wrote."""
    declared = graph.operands[index].type
    if not (declared.kind.is_float or declared.kind.is_quantized) or not squeezed_shape(declared):
        return False
    if len(squeezed_shape(declared)) == 1:
        return True
    for op in reversed(graph.operations):
        if index not in op.outputs:
            continue
        if op.type in (Softmax.name, LogSoftmax.name):
            return declared.shape[-1] > 1
        if op.type in (Quantize.name, Dequantize.name, "RESHAPE"):
            index = op.inputs[0]
            continue
        is_product = op.type in signatures() and signatures()[op.type].traits.arithmetic is Arithmetic.DOT
        return is_product and len(declared.shape) < 4 and declared.shape[-1] > 1  # and not an image
    return False
