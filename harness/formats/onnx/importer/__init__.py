"""ONNX's operators as our operations, in a module per family. This is the reverse of the exporter."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from harness.formats.onnx.importer.context import ImportContext, NoCounterpart, require
from harness.formats.onnx.importer.registry import importer_of, is_standard
from harness.ir import TensorType
from harness.ir.builder import GraphBuilder

if TYPE_CHECKING:
    from onnx import NodeProto

__all__ = ["ImportedNode", "NoCounterpart", "import_node", "parameter_inputs"]

# Earlier opsets broadcast in another way, and a later one may change what an operator means.
_FIRST_OPSET, _LAST_OPSET = 7, 29


class ImportedNode(NamedTuple):
    outputs: list[int | None]  # operands, each written by a new operation
    main: int  # the position among the builder's operations of the one that does the node's work


def import_node(
    builder: GraphBuilder,
    node: "NodeProto",
    opset: int,
    inputs: Sequence[int | None],
    outputs: Sequence[TensorType | None],
    qdq: bool = False,
) -> ImportedNode:
    """Adds a node's operations to a builder of the general dialect, or raises `NoCounterpart` and adds none.

    `inputs` are operands, or None where omitted. `outputs` are the results' types, or None where unused.
    Weights may be copied into another layout, so some constants among the inputs can stay unused.

    `qdq` says that the quantised operands stand for real numbers, as they do between a DequantizeLinear and
    a QuantizeLinear. It tells a scale of 1 and a zero point of 0 from plain integers, which wrap.
    """
    importer = importer_of(node)
    if importer is None:
        raise NoCounterpart("no operation corresponds to it")
    if is_standard(node):
        _check_opset(node.op_type, opset)
    checkpoint = builder.checkpoint()
    try:
        s = ImportContext(builder, node, opset, inputs, outputs, qdq)
        require(importer.quantized or not s.qdq, "it has no quantised form")
        results = s.finish(importer.function(s))
    except NoCounterpart:
        builder.roll_back(checkpoint)
        raise
    except (ArithmeticError, LookupError, ValueError) as error:  # ONNX's checker lets much nonsense through
        builder.roll_back(checkpoint)
        raise NoCounterpart("its attributes and its inputs do not fit together") from error
    return ImportedNode(results, len(builder.operations) - 1 if s.main is None else s.main)


def parameter_inputs(node: "NodeProto", opset: int) -> set[int]:
    """The positions of the inputs that must be constants, since their values become parameters."""
    importer = importer_of(node)
    given = {position for position, name in enumerate(node.input) if name}
    return given.intersection(importer.parameters) if importer else set()


def _check_opset(operator: str, opset: int) -> None:
    """Outside the known opsets, it accepts an operator that is as it is in the nearest of them."""
    from onnx import defs

    known = min(max(opset, _FIRST_OPSET), _LAST_OPSET)
    if opset != known:
        exists = 0 < opset <= defs.onnx_opset_version() and defs.has(operator, min(opset, known))
        same = exists and defs.get_schema(operator, max(opset, known)).since_version <= min(opset, known)
        require(same, f"its form in opset {opset} is not that of opsets {_FIRST_OPSET} to {_LAST_OPSET}")
