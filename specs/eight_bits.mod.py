# 8-bit forms of the operations that NNAPI has only in float. Each result saturates at both ends.

Configuration.dialect = "general"
SAME, VALID, NONE = 1, 2, 0
MANY = [2, 7, 9, 17]  # enough to show a bias


def check(name, op):
    Check(name, "quant8", op, repeat="")


for op, low, high, within in [
    ("ABS", -5, 3, (-1, 4)),
    ("NEG", -3, 5, (-4, 2.5)),
    ("FLOOR", -5, 7, (-4.3, 5.2)),
    ("EXP", -3, 2, (-1, 6)),
    ("LOG", 0.25, 12, (-1, 2.25)),
    ("SIN", -4, 3, (-0.9, 0.95)),
    ("SQRT", 0, 30, (-1, 5)),
]:
    check(op, Op(op, Random(MANY, low, high, within=(min(low, -1), high)), within=within))
check("elu", Op("ELU", Random(MANY, -3, 5), 1.0, within=(-0.9, 4)))
check("div", Op("DIV", Random(MANY), Random([9, 1], 0.5, 4), NONE, within=(-2, 3)))
base, exponent = Random(MANY, 0.5, 3, within=(-1, 3)), Random([9, 1], -1.5, 1.5)
check("pow", Op("POW", base, exponent, within=(-0.5, 2.5)))

image = Random([2, 9, 14, 5])
check("l2_pool", Op("L2_POOL_2D", image, SAME, 2, 1, 3, 2, NONE))
check("lrn", Op("LOCAL_RESPONSE_NORMALIZATION", Random(MANY), 2, 1.5, 0.25, 0.75, within=(-0.5, 0.7)))
check("instance", Op("INSTANCE_NORMALIZATION", image, 0.75, -0.25, 0.125, False, within=(-1.25, 0.75)))
check("log_softmax", Op("LOG_SOFTMAX", Random(MANY), 1.0, -1, within=(-8, 0)))

# Sums beyond 16 bits.
bright = Random([1, 24, 25, 2], 24, 31)
check("sum_deep", Op("REDUCE_SUM", bright, [1, 2], False))
check("l2_pool_deep", Op("L2_POOL_2D", bright, VALID, 1, 1, 24, 23, NONE))
check("instance_deep", Op("INSTANCE_NORMALIZATION", bright, 1.0, 0.0, 0.125, False))
check("log_softmax_deep", Op("LOG_SOFTMAX", Random([2, 1025], 30, 31), 1.0, -1))
