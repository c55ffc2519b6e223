# FULLY_CONNECTED and BATCH_MATMUL.

NONE, RELU, RELU1, RELU6 = range(4)


def dense(x, w, activation=NONE, **options):
    return Op("FULLY_CONNECTED", x, w, Bias(w.shape[:1]), activation, **options)


Check("fully_connected", "float quant8", dense(Random([41, 13], -1, 2), Weights([33, 13])))
Check(
    "fully_connected_rank_4", "float quant8", dense(Random([2, 3, 2, 5], -1, 2), Weights([3, 15])), repeat=""
)
Check("fully_connected_fed", "float32 quant8", dense(Random([3, 7]), Weights([5, 7], constant=False)))
clipped = dense(Random([6, 7]), Weights([5, 7]), within=(-0.5, 1))
Check("fully_connected_saturating", "quant8", clipped, repeat="")
for name, activation in [("relu", RELU), ("relu1", RELU1), ("relu6", RELU6)]:
    fused = dense(Random([9, 3], -4, 5, 1), Weights([5, 3], -2, 2, 0.5), activation, within=(-9, 13))
    Check(f"fully_connected_{name}", "float32 quant8", fused, repeat="")

a, b = Random([3, 21, 7], -1, 2), Random([3, 7, 19], -0.5, 0.375)
Check("batch_matmul", "float int8 int32", Op("BATCH_MATMUL", a, b, False, False))
for name, first, second, flags in [
    ("first_adjoint", [2, 5, 3], [2, 5, 7], (True, False)),
    ("second_adjoint", [3, 5], [7, 5], (False, True)),
    ("both_adjoint", [2, 3, 5, 4], [2, 3, 7, 5], (True, True)),
]:
    product = Op("BATCH_MATMUL", Random(first, -1, 2), Random(second, -1, 0.5), *flags, within=(-1.5, 0.5))
    Check(f"batch_matmul_{name}", "float32 int8", product, repeat="")

# 513 products of nearly the greatest values: beyond 24 bits if quantised, and beyond 65,504 in float.
# They are whole numbers, so a float32 sum is exact in any order.
x, w = Random([2, 513], 28, 31, 1), Weights([5, 513], 28, 31, 1, within=(-31, 31))
Check("fully_connected_deep", "float32 quant8", dense(x, w), repeat="")
Check("batch_matmul_deep", "float32 int8", Op("BATCH_MATMUL", x, w, False, True), repeat="")
