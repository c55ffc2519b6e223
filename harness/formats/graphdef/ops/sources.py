"""Nodes that give a device nothing to do."""

import numpy as np

from harness.formats.graphdef.builder import Builder, Value
from harness.formats.graphdef.node import BadNode, Node
from harness.formats.graphdef.ops import converts


@converts("Placeholder")
def placeholder(b: Builder, node: Node) -> Value:
    raise BadNode("nothing feeds it")


@converts("Const")
def const(b: Builder, node: Node) -> Value:
    array = node.tensor("value")
    if array.flags.c_contiguous:  # one value that stands for all takes no room until it is used
        b.reserve(array.nbytes)
    return Value.constant(node.name, array)


@converts("Identity", "StopGradient", "Snapshot", "PlaceholderWithDefault")
def identity(b: Builder, node: Node, x: Value) -> Value:
    return x


@converts("Shape")
def shape(b: Builder, node: Node, x: Value) -> Value:
    return Value.constant(node.name, np.array(x.shape, np.int32))
