"""`harness.generator`, with entries for the operations that only the tests draw. One module per family."""

import importlib
import pkgutil
import zlib
from functools import cache

import numpy as np
from msgspec.structs import replace

from harness.generator import draw, operations
from harness.generator.recipes import recipe_for
from harness.ir.attributes import Layout
from harness.ir.ops import signatures
from tests.support.graphs import result


def generator(*names):
    """Registers `function(draw, operation) -> Case` for these operations."""

    def register(function):
        operations.GENERATORS.update(dict.fromkeys(names, function))
        return function

    return register


@cache
def generators():
    """The signature of each operation that can be drawn, by its name."""
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    found = sorted(signatures().items())
    return {name: each for name, each in found if name in operations.GENERATORS or recipe_for(each)}


class Draw(draw.Draw):
    def __init__(self, seed):
        super().__init__(np.random.default_rng(seed))

    def result(self, kind, reach=4.0):
        return replace(result(kind), type=self.type(kind, reach))

    def image(self, kind, pixels, channels, reach=4.0):
        """An image in either layout, and its layout flag."""
        layout = Layout(self.chance())
        return self.tensor(kind, layout.join(self.integer(1, 2), *pixels, channels), reach), layout.value


def random_case(operation, seed, draws=Draw, kind=None):
    assert operation in generators()
    return operations.random_case(draws([zlib.crc32(operation.encode()), seed]), operation, kind)


def result_like(operand):
    return result(operand.type.kind, (), operand.type.scale, operand.type.zero_point)
