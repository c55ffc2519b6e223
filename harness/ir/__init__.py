"""Immutable operands, graphs and cases. `harness.ir.ops` has one signature per operation."""

from harness.ir.codes import OPERATION_CODES
from harness.ir.graph import (
    Case,
    Drift,
    Graph,
    InputSet,
    InvalidGraph,
    Job,
    Lifetime,
    ModelFile,
    Operand,
    Operation,
)
from harness.ir.types import Array, DataType, Shape, Tensor, TensorType, float32

__all__ = [
    "OPERATION_CODES",
    "Array",
    "Case",
    "DataType",
    "Drift",
    "Graph",
    "InputSet",
    "InvalidGraph",
    "Job",
    "Lifetime",
    "ModelFile",
    "Operand",
    "Operation",
    "Shape",
    "Tensor",
    "TensorType",
    "float32",
]
