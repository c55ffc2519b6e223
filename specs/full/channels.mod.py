# Channel counts on either side of each vector width, in every operation that works along channels.

SAME, VALID = 1, 2
NONE = 0
REAL, WEIGHTED = "float quant8", "float quant8 per_channel"

for n in [1, 2, 3, 5, 7, 8, 9, 15, 17, 31, 33, 65]:
    x, narrow, row = Random([2, 4, 6, n], -1, 1.5), Random([2, 4, 6, 3], -1, 1.5), Random([n], -1, 0.5)
    # A sum over every channel, of values so coarse that it is exact in float16.
    coarse, across = Random([2, 4, 6, n], -1, 1.5, 0.5), Weights([3, 1, 2, n], -0.5, 0.5, 0.25)
    filters, bias = Weights([n, 2, 3, 3]), Bias([n])
    planes = Weights([1, 3, 2, n], axis=3)
    groups = Weights([3 * n, 2, 3, 1]), Bias([3 * n])

    for name, types, op in [
        ("conv_out", WEIGHTED, Op("CONV_2D", narrow, filters, bias, SAME, 2, 1, NONE)),
        ("conv_in", WEIGHTED, Op("CONV_2D", coarse, across, Bias([3]), VALID, 1, 1, NONE)),
        ("depthwise", WEIGHTED, Op("DEPTHWISE_CONV_2D", x, planes, bias, SAME, 1, 2, 1, NONE)),
        ("grouped", WEIGHTED, Op("GROUPED_CONV_2D", narrow, *groups, SAME, 2, 1, 3, NONE, False)),
        (
            "transposed",
            WEIGHTED,
            Op("TRANSPOSE_CONV_2D", narrow, filters, bias, 0, 0, 0, 0, 2, 1, NONE, False),
        ),
        ("dense_out", REAL, Op("FULLY_CONNECTED", narrow, Weights([n, 9]), bias, NONE)),
        ("dense_in", REAL, Op("FULLY_CONNECTED", coarse, Weights([3, n], -0.5, 0.5, 0.25), Bias([3]), NONE)),
        ("average_pool", REAL, Op("AVERAGE_POOL_2D", x, SAME, 2, 1, 3, 2, NONE)),
        ("max_pool", REAL, Op("MAX_POOL_2D", x, SAME, 2, 1, 3, 2, NONE)),
        ("l2_pool", "float", Op("L2_POOL_2D", x, SAME, 2, 1, 3, 2, NONE)),
        *((op, REAL, Op(op, x, row, NONE)) for op in ["ADD", "SUB", "MUL"]),
        *((op, REAL, Op(op, x, row)) for op in ["MAXIMUM", "MINIMUM", "PRELU"]),
        ("div", "float", Op("DIV", x, Random([n], 0.5, 2), NONE)),
        ("concatenation", REAL, Op("CONCATENATION", x, narrow, x, 3, within=(-1, 1.5))),
        ("mean", REAL, Op("MEAN", coarse, [1, 2], 1)),
        ("softmax", REAL, Op("SOFTMAX", x, 1.0)),
        ("l2_normalization", REAL, Op("L2_NORMALIZATION", Random([2, 4, 6, n], 0.25, 1.5))),
        ("bilinear", "float uint8", Op("RESIZE_BILINEAR", x, 4, 8)),
        ("nearest", REAL, Op("RESIZE_NEAREST_NEIGHBOR", x, 4, 8, False)),
        ("space_to_depth", REAL, Op("SPACE_TO_DEPTH", x, 2)),
        ("transpose", REAL, Op("TRANSPOSE", x, [0, 3, 1, 2])),
    ]:
        Check(f"{name}_{n}", types, op, repeat="")
