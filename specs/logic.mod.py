# Comparisons, boolean operations and selection.

BOOL = "TENSOR_BOOL8"

for op in ["EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"]:
    # Every type holds these values exactly, and many are equal. Their stored values are not.
    a = Random([3, 4, 5], -1, 1, 0.5, within=Steps(0.25, 100))
    b = Random([4, 1], -1, 1, 0.5, within=Steps(0.5, 37))
    Check(op, "float int32 bool quant8", Op(op, a, b))
    # In float16 these would all be 1.
    a, b = (Random([4, 9], 1, 1 + 2**-12, 2**-13) for _ in range(2))
    Check(f"{op}_fine", "float32", Op(op, a, b), repeat="")

for op in ["LOGICAL_AND", "LOGICAL_OR"]:
    Check(op, "bool", Op(op, Random([3, 1, 17]), Random([4, 17])))
Check("logical_not", "bool", Op("LOGICAL_NOT", Random([2, 3, 17])))


def select(shape, second, within):
    return Op("SELECT", Random(shape, 0, 1, to=BOOL), Random(shape), Random(shape, *second), within=within)


Check("select", "float int32 quant8", select([2, 3, 17], (-3, 5), within=(-3, 5)))
Check("select_rescaled", "quant8", select([2, 7, 9, 17], (-4, 2), within=(-2.5, 4)), repeat="")
