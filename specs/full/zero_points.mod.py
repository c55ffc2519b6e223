# Zero points at and near the ends of the type, on enough outputs to show a bias.
# A name gives the uint8 zero points of the input, the second operand and the output.

SAME = 1
NONE, RELU6 = 0, 3

for first, second, last in [(0, 255, 128), (255, 0, 127), (1, 128, 254), (254, 127, 1), (67, 181, 41)]:
    spans = Steps(0.0213, first), Steps(0.00371, second), Steps(0.0437, last)
    x = Random([2, 7, 9, 17], *spans[0])
    other, bias, out = Random([9, 17], *spans[1]), Bias([17]), {"within": spans[2]}
    filters, planes = Weights([17, 1, 2, 17], *spans[1]), Weights([1, 2, 3, 17], *spans[1], axis=3)

    for name, types, op in [
        *((op, "quant8", Op(op, x, other, NONE, **out)) for op in ["ADD", "SUB", "MUL"]),
        *((op, "quant8", Op(op, x, other, **out)) for op in ["MAXIMUM", "MINIMUM", "PRELU"]),
        *((op, "quant8", Op(op, x, **out)) for op in ["RELU", "RELU1", "RELU6", "LOGISTIC", "TANH"]),
        ("hard_swish", "quant8", Op("HARD_SWISH", x, **out)),
        ("dequantize", "quant8", Op("DEQUANTIZE", x)),
        ("quantize", "quant8", Op("QUANTIZE", Random(x.shape, -7, 7, to="TENSOR_FLOAT32"), **out)),
        ("add_relu6", "quant8", Op("ADD", x, other, RELU6, **out)),
        ("pad", "quant8", Op("PAD", x, [[0, 0], [1, 2], [3, 0], [0, 1]])),
        ("average_pool", "quant8", Op("AVERAGE_POOL_2D", x, SAME, 1, 1, 3, 5, NONE)),
        ("conv", "quant8 per_channel", Op("CONV_2D", x, filters, bias, SAME, 1, 1, NONE)),
        ("depthwise", "quant8 per_channel", Op("DEPTHWISE_CONV_2D", x, planes, bias, SAME, 1, 1, 1, NONE)),
        ("dense", "quant8", Op("FULLY_CONNECTED", x, Weights([17, 17], *spans[1]), bias, NONE)),
    ]:
        Check(f"{name}_{first}_{second}_{last}", types, op, repeat=types)
