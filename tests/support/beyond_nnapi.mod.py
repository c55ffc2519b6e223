# One case for each thing that NNAPI lacks. The expected values are worked out by hand.

Configuration.dialect = "general"
INT4, BIG = "TENSOR_QUANT4_ASYMM_SIGNED", 2**60


def example(name, operation, inputs, output, *parameters):
    """Each input and the output is (type, values), with any blocks after that."""

    def declared(role, operand, kind, values, blocks=None):
        return role(operand, kind, extraParams=blocks), values

    given = dict(declared(Input, f"x{i}", *each) for i, each in enumerate(inputs))
    y, expected = declared(Output, "y", *output)
    Model(name).Operation(operation, *given, *parameters).To(y)
    Example({**given, y: expected})


int64, bfloat16, int4 = ("TENSOR_INT64", [1, 2]), ("TENSOR_BFLOAT16", [1, 2]), (INT4, [1, 2], 0.5, -1)
example("int64", "ADD", [(int64, [BIG, -5]), (int64, [1, 2])], (int64, [BIG + 1, -3]), 0)
example(
    "bfloat16", "MUL", [(bfloat16, [1.5, 2.0**100]), (bfloat16, [-3, 4])], (bfloat16, [-4.5, 2.0**102]), 0
)
example("int4", "ADD", [(int4, [-8, 3]), (int4, [-4, 1])], (int4, [-8, 5]), 0)

blocks = BlockQuantParams([1, 2], [0.5, 2], [0, 1])
stored, reals = ((INT4, [1, 3]), [1, -8, 7], blocks), (("TENSOR_FLOAT32", [1, 3]), [0.5, -4, 12])
example("blocks", "DEQUANTIZE", [stored], reals)
example("to_blocks", "QUANTIZE", [reals], stored)

scalar, empty, five = (("TENSOR_FLOAT32", shape) for shape in ([], [0, 3], [1, 1, 1, 1, 2]))
example("scalar", "SUB", [(scalar, 5), (scalar, 2)], (scalar, 3), 0)
example("empty", "REDUCE_SUM", [(empty, [])], (("TENSOR_FLOAT32", [3]), [0, 0, 0]), [0], False)
example("rank5", "ADD", [(five, [1, 2]), (five, [3, 4])], (five, [4, 6]), 0)
Check("to_scalar", "float32", Op("REDUCE_MAX", Values([1, 7, 3]), [0], False))
