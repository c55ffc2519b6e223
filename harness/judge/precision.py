"""How precisely a correct device must compute a case, as the tolerance, the drift and the bounds all ask."""

from harness.ir import Case, DataType, Dialect, Graph, Operation, TensorType
from harness.ir.nnapi.fit import operation_beyond_nnapi
from harness.ir.ops import signatures
from harness.ir.traits import Arithmetic, Feature

# In steps of a 16-bit result.
_RESCALED_STEPS = 3  # a multiplier of 15 bits moves the greatest result by two steps, before it is rounded
_FUNCTION_STEPS = 32  # the 11 bits of a float16, which is what approximations on NPUs aim at
_INTERPOLATED_STEPS = 512  # kernels keep the coarse weights that hold an 8-bit result within two of its steps


def has_16_bits(graph: Graph, declared: TensorType) -> bool:
    """Whether the rule for 16-bit results holds. CTS allows its own just one step."""
    if not (declared.kind.is_quantized and declared.kind.element.bits == 16):
        return False
    return graph.dialect is Dialect.GENERAL or bool(operation_beyond_nnapi([graph]))


def steps_in_16_bits(op: Operation) -> int:
    """How far an operation's result may be off. `docs/tolerances.md` gives the reasons."""
    if op.type not in signatures():
        return _FUNCTION_STEPS
    traits = signatures()[op.type].traits
    if Feature.INTERPOLATES in traits.features:
        return _INTERPOLATED_STEPS
    if traits.arithmetic is Arithmetic.FUNCTION:
        return _FUNCTION_STEPS
    return 1 if traits.is_exact and Feature.RESCALES not in traits.features else _RESCALED_STEPS


def least_precision(case: Case) -> int:
    """The mantissa bits of the narrowest float that a correct device may compute this case in."""
    kinds = {operand.type.kind for graph in case.graphs for operand in graph.operands}
    kinds.add(DataType.TENSOR_FLOAT16 if case.relaxed else DataType.TENSOR_FLOAT32)
    return min(kind.element.mantissa_bits for kind in kinds if kind.is_float and kind.is_tensor)


def multiplies_quantized_weights(graph: Graph, op: Operation) -> bool:
    """Whether its first input is a float that meets quantised weights."""
    signature = signatures().get(op.type)
    if not signature or not signature.traits.accumulates or signature.weights_input is None:
        return False
    x, weights = (graph.operands[op.inputs[i]].type.kind for i in (0, signature.weights_input))
    return x.is_float and weights.is_quantized
