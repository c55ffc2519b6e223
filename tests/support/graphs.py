"""Builds small cases straight from arrays, without the spec language."""

from pathlib import Path

import numpy as np
from msgspec.structs import replace

from harness.devices.config import DeviceEntry
from harness.devices.options import Options
from harness.ir import (
    Blocks,
    Case,
    DataType,
    Dialect,
    Graph,
    Lifetime,
    Operand,
    Operation,
    TensorType,
    float32,
)
from harness.reference import Interpreter

_SCALARS = {bool: DataType.BOOL, int: DataType.INT32, float: DataType.FLOAT32, np.float16: DataType.FLOAT16}


def typed(kind, shape=(), scale=0.0, zero_point=0, axis=None, scales=()):
    shape = tuple(map(int, shape))
    return TensorType(kind, shape, float32(scale), int(zero_point), axis, tuple(map(float32, scales)))


def tensor(kind, values, scale=0.0, zero_point=0, *, axis=None, scales=(), lifetime=Lifetime.INPUT):
    """An input with these stored values."""
    array = np.asarray(values, kind.dtype)
    declared = typed(kind, array.shape, scale, zero_point, axis, scales)
    return Operand("", declared, lifetime, array.tobytes() or None)


def constant(kind, values, scale=0.0, zero_point=0, **per_channel):
    return tensor(kind, values, scale, zero_point, lifetime=Lifetime.CONSTANT, **per_channel)


def omitted(kind):
    """A quantised type needs a scale even where there is no value."""
    return Operand("", typed(kind, scale=float(kind.is_quantized)), Lifetime.OMITTED)


def result(kind, shape=(), scale=0.0, zero_point=0):
    """An output with no expected value. Without a shape, its rank is unknown."""
    return Operand("", typed(kind, shape, scale, zero_point), Lifetime.OUTPUT)


def expected(kind, values, scale=0.0, zero_point=0):
    return tensor(kind, values, scale, zero_point, lifetime=Lifetime.OUTPUT)


def single(operation, inputs, outputs, name="case", **flags):
    """A case of one operation. A plain bool, int, float or np.float16 input becomes a constant scalar."""
    outputs = [outputs] if isinstance(outputs, Operand) else outputs
    given = [x if isinstance(x, Operand) else constant(_SCALARS[type(x)], x) for x in inputs]
    operands = tuple(replace(x, name=f"op{i}") for i, x in enumerate([*given, *outputs]))
    written = tuple(range(len(given), len(operands)))
    fed = tuple(i for i, x in enumerate(operands) if x.lifetime is Lifetime.INPUT)
    graph = Graph(operands, (Operation(operation, tuple(range(len(given))), written),), fed, written)
    return Case(name, (graph,), **flags)


def compute(case, machine=None):
    """The reference's outputs, as arrays."""
    return [output.values for output in Interpreter(machine).run(case.job())]


def with_outputs(case, arrays):
    """The case with these arrays as its expected values and output shapes."""
    main = case.graphs[0]
    operands = list(main.operands)
    for index, array in zip(main.outputs, arrays, strict=True):
        old = operands[index]
        operands[index] = replace(old, type=old.type.with_shape(array.shape), data=array.tobytes() or None)
    return replace(case, graphs=(replace(main, operands=tuple(operands)), *case.graphs[1:]))


def entry(text, name="device", folder=Path()):
    """A device entry from a line of YAML."""
    return DeviceEntry(name, Options.parse(text, folder / "devices.yaml", f'device "{name}"'))


def general(case):
    """The case without NNAPI's restrictions. The shapes of its inputs and constants are taken literally."""

    def literal(x):
        is_given = x.lifetime is Lifetime.INPUT or x.lifetime.is_constant
        return replace(x, type=x.type.with_shape(x.type.shape, static=is_given))

    graphs = (
        replace(g, operands=tuple(map(literal, g.operands)), dialect=Dialect.GENERAL) for g in case.graphs
    )
    return replace(case, graphs=tuple(graphs))


def blockwise(operand, shape, scales, zero_points):
    blocks = Blocks(tuple(shape), tuple(map(float32, scales)), tuple(zero_points))
    return replace(operand, type=replace(operand.type, scale=0.0, zero_point=0, blocks=blocks))
