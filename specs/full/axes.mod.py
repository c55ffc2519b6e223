# Every axis of every rank up to 4, every transposition, and every pattern of broadcasting.

import itertools

NONE = 0
SHAPE = [2, 3, 6, 5]
REAL = "float32 float16 quant8"

for rank in range(1, 5):
    shape = SHAPE[-rank:]
    x = Random(shape, -1, 1.5)
    for axis in range(rank):
        back, untied, extent = axis - rank, Shuffled(shape, axis=axis), shape[axis]
        for name, types, op in [
            ("softmax", REAL, Op("SOFTMAX", x, 1.5, back)),
            ("log_softmax", "float", Op("LOG_SOFTMAX", x, 1.0, axis)),
            ("l2_normalization", REAL, Op("L2_NORMALIZATION", untied, axis)),
            ("mean", REAL, Op("MEAN", x, [axis], 1)),
            *((op, "float", Op(op, x, [back], True)) for op in ["REDUCE_SUM", "REDUCE_PROD"]),
            *((op, REAL, Op(op, x, [axis], True)) for op in ["REDUCE_MAX", "REDUCE_MIN"]),
            *((op, "bool", Op(op, x, [axis], True)) for op in ["REDUCE_ALL", "REDUCE_ANY"]),
            *((op, REAL, Op(op, untied, back)) for op in ["ARGMAX", "ARGMIN"]),
            ("concatenation", REAL, Op("CONCATENATION", x, Random(shape, -2, 1), axis)),
            ("split", REAL, Op("SPLIT", x, back, extent, outputs=extent)),
            ("pack", REAL, Op("PACK", axis, x, Random(shape, -1, 1.5))),
            ("gather", REAL, Op("GATHER", x, back, [extent - 1, 0, 1, 0])),
            ("reverse", REAL, Op("REVERSE", x, [axis])),
            ("expand_dims", REAL, Op("EXPAND_DIMS", x, axis)),
        ]:
            Check(f"{name}_rank{rank}_axis{axis}", types, op, repeat=types)

for order in itertools.permutations(range(4)):
    Check("transpose_{}{}{}{}".format(*order), REAL, Op("TRANSPOSE", Random(SHAPE), list(order)), repeat="")

# In a name, "a" and "b" mark the axes that only that operand has, and "x" those that both have.
for pattern in ["xxxx", "aaaa", "bbbb", "aaax", "xaaa", "axxa", "abab", "bxab", "xbbx"]:
    a = Random([1 if mark == "b" else n for mark, n in zip(pattern, SHAPE, strict=True)], -3, 5)
    b = Random([1 if mark == "a" else n for mark, n in zip(pattern, SHAPE, strict=True)], 0.5, 2)
    for name, types, op in [
        *((op, REAL + " int32", Op(op, a, b, NONE)) for op in ["ADD", "SUB", "MUL"]),
        *((op, REAL + " int32", Op(op, a, b)) for op in ["MAXIMUM", "MINIMUM"]),
        ("div", "float", Op("DIV", a, b, NONE)),
        ("less", "float int32", Op("LESS", a, b)),
    ]:
        Check(f"{name}_{pattern}", types, op, repeat="")
