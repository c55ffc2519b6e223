"""`harness.generator`, seeded for the tests."""

import zlib
from functools import cache

import numpy as np
from msgspec.structs import replace

from harness.generator import draw, operations
from harness.ir.ops import signatures
from harness.ir.signature import F16
from harness.reference.answers import with_main
from tests.support.graphs import result


@cache
def generators():
    """The signature of each operation that can be drawn, by its name."""
    return {name: each for name, each in sorted(signatures().items()) if operations.drawn_kinds(name)}


class Draw(draw.Draw):
    def __init__(self, seed):
        super().__init__(np.random.default_rng(seed))

    def result(self, kind, reach=4.0):
        return replace(result(kind), type=self.type(kind, reach))


def random_case(operation, seed, draws=Draw, kind=None):
    """With neither expected values nor output shapes. It is not bounded, so the plain tolerance holds."""
    case = operations.random_case(draws([zlib.crc32(operation.encode()), seed]), operation, kind)
    main = case.graphs[0]
    operands = list(main.operands)
    for i in main.outputs:
        shape = operands[i].type.shape if len(case.graphs) > 1 else ()  # a called graph's are declared
        operands[i] = replace(operands[i], type=operands[i].type.with_shape(shape), data=None)
    return replace(with_main(case, replace(main, operands=tuple(operands))), bounded=False)


def result_like(operand):
    return result(operand.type.kind, (), operand.type.scale, operand.type.zero_point)


def scalar(kind, value):
    """A float scalar that goes with tensors of this kind."""
    return np.float16(value) if kind is F16 else float(value)
