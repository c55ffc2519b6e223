"""Nodes that give a device nothing to do."""

import numpy as np

from harness.formats.graphdef.builder import NodeBuilder, View
from harness.formats.graphdef.node import BadNode, NodeDef
from harness.formats.graphdef.ops import converts


@converts("Placeholder")
def placeholder(b: NodeBuilder, node: NodeDef) -> View:
    raise BadNode("nothing feeds it")


@converts("Const")
def const(b: NodeBuilder, node: NodeDef) -> View:
    array = node.tensor("value")
    if array.flags.c_contiguous:  # one value that stands for all takes no room until it is used
        b.reserve(array.nbytes)
    return View.constant(node.name, array)


@converts("Identity", "StopGradient", "Snapshot", "PlaceholderWithDefault")
def identity(b: NodeBuilder, node: NodeDef, x: View) -> View:
    return x


@converts("Shape")
def shape(b: NodeBuilder, node: NodeDef, x: View) -> View:
    return View.constant(node.name, np.array(x.shape, np.int32))
