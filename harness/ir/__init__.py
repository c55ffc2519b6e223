"""Immutable operands, graphs and cases. `harness.ir.ops` has one signature per operation."""

from harness.ir.graph import (
    Case,
    Dialect,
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
from harness.ir.nnapi.codes import OPERATION_CODES
from harness.ir.types import Array, Blocks, DataType, Shape, Tensor, TensorType, float32

__all__ = [
    "OPERATION_CODES",
    "Array",
    "Blocks",
    "Case",
    "DataType",
    "Dialect",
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
