# 16-bit activations, unsigned and signed, in the operations that have no weights.

SAME, VALID = 1, 2
NONE, RELU = 0, 1
FEW, MANY = [2, 3, 17], [2, 7, 9, 17]  # MANY is enough to show a bias
UINT8, INT8 = ("TENSOR_QUANT8_ASYMM", 0.03, 100), ("TENSOR_QUANT8_ASYMM_SIGNED", 0.03, -28)


def check(name, op):
    Check(name, "quant16", op, repeat="")


for op in ["ADD", "SUB", "MUL"]:
    Check(op, "quant16", Op(op, Random(MANY), Random([9, 1], -2, 0.5), NONE))
    check(f"{op}_saturating", Op(op, Random(FEW), Random(FEW, -2, 3), NONE, within=(-2, 3)))
check("add_relu", Op("ADD", Random(FEW), Random([17], -2, 0.5), RELU, within=(-4, 6)))
check("div", Op("DIV", Random(FEW), Random([3, 1], 0.5, 4), NONE))
check("maximum", Op("MAXIMUM", Random(FEW), Random([17], -1, 2)))
check("minimum", Op("MINIMUM", Random(FEW), Random([17], -1, 2)))
check("prelu", Op("PRELU", Random(FEW), Random([17], -0.5, 0.25, constant=True)))

for op, low, high in [
    ("ABS", -5, 3),
    ("NEG", -3, 5),
    ("RELU", -3, 5),
    ("RELU6", -3, 9),
    ("EXP", -5, 2),
    ("LOG", 0.25, 12),
    ("SIN", -4, 3),
    ("SQRT", 0, 30),
    ("RSQRT", 0.25, 12),
    ("LOGISTIC", -5, 7),
    ("TANH", -2.5, 3.5),
    ("HARD_SWISH", -4, 5),
]:
    check(op, Op(op, Random(MANY, low, high)))
check("gelu", Op("GELU", Random(MANY, -4, 5), False))
check("softmax", Op("SOFTMAX", Random(MANY), 1.0))
check("l2_normalization", Op("L2_NORMALIZATION", Random(MANY)))

image = Random([2, 9, 14, 17])
check("average_pool", Op("AVERAGE_POOL_2D", image, SAME, 2, 1, 3, 2, NONE))
check("max_pool", Op("MAX_POOL_2D", image, SAME, 2, 1, 3, 2, NONE))
check("resize_bilinear", Op("RESIZE_BILINEAR", Random([1, 4, 5, 3]), 10, 8, False, False, True))
check("resize_nearest", Op("RESIZE_NEAREST_NEIGHBOR", Random([1, 4, 5, 3]), 10, 8, False))
check("mean", Op("MEAN", image, [1, 2], 1))
check("mean_deep", Op("MEAN", Random([3, 1025], 28, 31), [1], 1))
check("sum", Op("REDUCE_SUM", Random(MANY), [3], True))
check("reduce_max", Op("REDUCE_MAX", Random(MANY), [3], True))

check("concatenation", Op("CONCATENATION", Random(FEW), Random([2, 5, 17], -1, 9), 1))
check("transpose", Op("TRANSPOSE", Random([2, 3, 4, 5, 7]), [2, 0, 3, 1, 4]))
check("reshape", Op("RESHAPE", Random(FEW), [17, 6]))
check("slice", Op("SLICE", Random(MANY), [1, 2, 0, 3], [1, 4, 9, 11]))
check("pad", Op("PAD", Random([1, 3, 4, 5]), [[0, 0], [1, 2], [2, 1], [0, 0]]))
check("gather", Op("GATHER", Random(FEW), 1, [2, 0, 2, 1]))
check("select", Op("SELECT", Random([17], to="TENSOR_BOOL8", low=0, high=1), Random(FEW), Random(FEW)))

check("quantize", Op("QUANTIZE", Random(MANY, -4, 6, to="TENSOR_FLOAT32"), within=(-3, 5)))
check("dequantize", Op("DEQUANTIZE", Random(FEW), to="TENSOR_FLOAT32"))
Check("widen", "uint16", Op("QUANTIZE", Random(MANY, to=UINT8), within=(-3, 5)), repeat="")
Check("widen", "int16", Op("QUANTIZE", Random(MANY, to=INT8), within=(-3, 5)), repeat="")
Check("narrow", "uint16", Op("QUANTIZE", Random(MANY), to=UINT8), repeat="")
Check("narrow", "int16", Op("QUANTIZE", Random(MANY), to=INT8), repeat="")
