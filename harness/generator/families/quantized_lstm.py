"""The quantised LSTMs."""

import numpy as np

from harness.generator.families.cells import batches, matrix, size, vector
from harness.generator.families.lstm import Parts, clips
from harness.generator.families.parts import absent, disputed, result, single, tensor
from harness.generator.families.registry import family
from harness.generator.typed import TypedDraw
from harness.ir import Case, Operand, Shape, float32
from harness.ir.signature import I8, I16, I32, SYMM8, U8


def _bias(d: TypedDraw, length: int, reach: int, scale: float = 0.0) -> Operand:
    return tensor(I32, d.integers(-reach, reach, [length]), scale, lifetime=d.lifetime())


def _cell_state(d: TypedDraw, shape: Shape, fraction_bits: int) -> Operand:
    return tensor(I16, d.integers(*I16.bounds, shape) >> d.integer(0, 4), 2.0**-fraction_bits)


@family("QUANTIZED_16BIT_LSTM")
def _quantized_16bit(d: TypedDraw, operation: str) -> Case:
    rows, width, units = batches(d), size(d, "inputs"), size(d, "units")
    scale, zero_point = float32(d.real(1, 8) / 128 / (width + units) ** 0.5), d.integer(0, 255)
    x, h = (tensor(U8, d.integers(0, 255, (rows, n)), 1 / 128, 128) for n in (width, units))
    weights = [
        tensor(U8, d.integers(1, 255, (units, n)), scale, zero_point, d.lifetime())
        for n in [width] * 4 + [units] * 4
    ]
    biases = [_bias(d, units, int(128 / scale), scale / 128) for _ in range(4)]
    c = _cell_state(d, (rows, units), 11)
    return single(d, operation, [x, *weights, *biases, c, h], [result(c), result(h)])


def _peepholes(d: TypedDraw, parts: Parts, units: int) -> list[Operand]:
    """AOSP's runtime feeds the input and forget peepholes from unwritten memory, so these weigh 0."""
    if not parts.peephole:
        return [absent(I16)] * 3
    blind = parts.per_gate(lambda: tensor(I16, np.zeros(units), 2.0**-15), absent(I16), gates=2)
    return [*blind, vector(d, I16, units)]


@family("QUANTIZED_LSTM")
def _quantized(d: TypedDraw, operation: str) -> Case:
    # The runtime departs from its documentation on biases, the hidden zero point and most optional parts.
    is_bare = not disputed(d, True)
    parts = Parts(d.flag("coupled gates")) if is_bare else Parts.drawn(d)
    rows, width, units = batches(d), size(d, "inputs"), size(d, "units")
    # It takes the output size for a peephole's length.
    outputs = d.integer(1, 16) if parts.projection and not parts.peephole else units
    x, h = d.tensor(I8, (rows, width), 2), d.tensor(I8, (rows, outputs), 1)
    c = _cell_state(d, (rows, units), d.number("cell's fraction bits", (11, 12), (9, 10), (13, 14, 15)))
    bias_reach = 0 if is_bare else 2**25 if parts.norm else 2**13
    weights = [
        *parts.per_gate(lambda: matrix(d, SYMM8, units, width), absent(SYMM8)),
        *parts.per_gate(lambda: matrix(d, SYMM8, units, outputs), absent(SYMM8)),
        *_peepholes(d, parts, units),
        *parts.per_gate(lambda: _bias(d, units, bias_reach), absent(I32)),
        matrix(d, SYMM8, outputs, units) if parts.projection else absent(SYMM8),
        _bias(d, outputs, 2**12) if parts.projection else absent(I32),  # without which it crashes
    ]
    norm_weights = parts.per_gate(lambda: vector(d, I16, units), absent(I16), parts.norm)
    scales = [2 ** d.real(-13, -2) if parts.norm else 2.0**-12 for _ in range(4)]
    hidden = [d.integer(-60, 60), d.real(0.7, 2) / 128]
    if is_bare:  # with no projection, the hidden state is the output
        h, hidden = tensor(I8, h.array(), h.type.scale), [0, h.type.scale]
    tensors = [x, *weights, h, c, *norm_weights]
    return single(d, operation, [*tensors, *clips(d), *scales, *hidden], [result(h), result(c), result(h)])
