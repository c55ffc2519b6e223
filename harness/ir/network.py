"""A model as an importer gives it: layers over operands, with no input values and no expected ones."""

from collections.abc import Iterable

import msgspec

from harness.ir.graph import Dialect, Operand, Operation


class Layer(msgspec.Struct, frozen=True):
    """One operator of the file, as the operations that do its work. Every index refers to the network's.

    If the importer has no operations for it, it has none, and `missing` says why.
    """

    index: int  # its position among the file's operators
    operator: str  # in the file's own words, such as CONV_2D, Conv2D or a custom operator's name
    name: str
    inputs: tuple[int, ...]  # what it reads from the model's inputs and from earlier layers
    outputs: tuple[int, ...]
    operations: tuple[Operation, ...] = ()
    main: int = 0  # the position of the operation that the others only prepare or finish
    missing: str = ""
    hybrid: bool = False  # float here, but in the file its weights are 8-bit, and TFLite quantises its inputs
    dialect: Dialect = Dialect.NNAPI  # whose rules its operations keep to
    untestable: bool = False  # it is `missing`, and no kernels can answer it, as when it is random


class Network(msgspec.Struct, frozen=True):
    """Layers are in execution order. Only constants hold data, and every shape is whole.

    An importer may give a scalar the shape (1,), since NNAPI takes an empty shape for an unknown rank.
    """

    operands: tuple[Operand, ...]
    layers: tuple[Layer, ...]
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    shapes_vary: bool = False  # some follow from the inputs' values, so it is read again with those


class Excerpt(msgspec.Struct, frozen=True):
    """Some layers of a network, and the operands that a model of them has as its ends, in their order."""

    layers: tuple[Layer, ...]
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]


def dialect_of(layers: Iterable[Layer]) -> Dialect:
    return Dialect.NNAPI if all(layer.dialect is Dialect.NNAPI for layer in layers) else Dialect.GENERAL
