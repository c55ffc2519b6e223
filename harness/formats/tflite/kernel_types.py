"""The types and quantisations beyond NNAPI's that TFLite has no kernel for.

Its kernels often do not check, and would give wrong values or fail only once they run.
"""

from collections.abc import Sequence

import numpy as np

from harness.formats.tflite.builder import Inexpressible, NotInTFLite
from harness.ir import Graph, Lifetime, Operation, Tensor, TensorType
from harness.ir.nnapi.restrictions import output_quantization
from harness.ir.ops.conversion import Cast
from harness.ir.ops.weights import needs_floats
from harness.ir.signature import BF16, I4, U16, Signature
from harness.ir.traits import Arithmetic

# The quantised types of each operation that lacks one of uint8, int8 and int16.
_QUANTIZED = {
    name: types.split()
    for types, names in {
        "": "FLOOR INSTANCE_NORMALIZATION L2_POOL_2D LOCAL_RESPONSE_NORMALIZATION NEG POW SIN",
        "int8": "ELU",
        "uint8 int8": """ARGMAX ARGMIN DEPTH_TO_SPACE HARD_SWISH L2_NORMALIZATION LOG_SOFTMAX PRELU RELU1
            SPACE_TO_DEPTH""",
        "int8 int16": "ABS EXP LOG REDUCE_PROD SQRT",
    }.items()
    for name in names.split()
}


def check_operands(graphs: Sequence[Graph]) -> None:
    for operand in (operand for graph in graphs for operand in graph.operands):
        kind = operand.type.kind
        if kind is BF16 or (
            kind is I4 and not operand.lifetime.is_constant and operand.lifetime is not Lifetime.OMITTED
        ):
            raise Inexpressible(
                f'it cannot pass {kind.label} to TFLite or take it back, as in "{operand.name}"'
            )


def check_operation(graph: Graph, operation: Operation, op: Signature) -> None:
    if (
        op.data_input is None
        or isinstance(op, Cast)
        or op.traits.arithmetic in (Arithmetic.NONE, Arithmetic.BOXES)
    ):
        return
    types = [graph.operands[i].type for i in operation.inputs + operation.outputs]
    if needs_floats(graph, operation, type(op)):
        raise NotInTFLite(f"TFLite has scales per block only in weights, and {op.name} has them elsewhere")
    data, out = types[op.data_input].kind, types[-1].kind
    if U16 in (data, out) and not op.coordinates:
        raise NotInTFLite("TFLite has no uint16 activations; its 16-bit type is int16")
    if data.is_quantized and data.dtype.name not in _QUANTIZED.get(op.name, [data.dtype.name]):
        raise NotInTFLite(f"TFLite has no {data.label} form of {op.name}")


def check_same_quantization(op: Signature, x: TensorType, out: TensorType) -> None:
    """For kernels that work on stored values."""
    if not x.is_quantized_like(out):
        raise NotInTFLite(f"TFLite's {x.kind.label} {op.name} cannot change a scale or a zero point")


def check_blocks(op: Signature, weights: TensorType, has_blocks: bool = False) -> None:
    """`has_blocks` says whether the operator takes any that are more than a scale per channel."""
    if not weights.blocks or not weights.is_blockwise:
        return
    if not has_blocks:
        raise NotInTFLite(f"TFLite's {op.name} has no scales per block here")
    (*rows, size), scales = weights.blocks.shape, np.array(weights.blocks.scales)
    if weights.kind is not I4 or rows != [1] or weights.shape[1] % size or any(weights.blocks.zero_points):
        raise NotInTFLite("TFLite's blocks are equal parts of a matrix's rows, in int4 with no zero point")
    with np.errstate(over="ignore"):
        if (scales.astype(np.float16) != scales).any():
            raise NotInTFLite("TFLite keeps the scales of blocks in float16, which cannot hold these")


def check_fixed_output(operation: str, output: TensorType) -> None:
    """A converter may assume the quantisation that TFLite fixes, and must not be blamed for that."""
    usual = output_quantization(operation, Tensor(output))
    if usual and usual != (output.scale, output.zero_point):
        fixed = f"the scale 1/{1 / usual[0]:.0f} and the zero point {usual[1]}"
        raise NotInTFLite(f"TFLite's {output.kind.label} {operation} always gives {fixed}")
