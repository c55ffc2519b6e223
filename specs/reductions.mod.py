# Operations that collapse axes, and those that rank elements. No two ranked elements tie.

for op, types, low, high in [
    ("REDUCE_SUM", "float", -1, 1.5),
    ("REDUCE_PROD", "float", -1.25, 1.5),
    ("REDUCE_MAX", "float quant8", -5, 3),
    ("REDUCE_MIN", "float quant8", -3, 5),
    ("REDUCE_ALL", "bool", 0, 1),
    ("REDUCE_ANY", "bool", 0, 1),
]:
    Check(op, types, Op(op, Random([3, 2, 5, 7], low, high), [1], False))
    Check(f"{op}_kept", types, Op(op, Random([2, 17, 2], low, high), [-1, 0], True), repeat="")

Check("mean", "float quant8", Op("MEAN", Random([2, 3, 5, 17], -1, 1.5), [1, 2], 1))
Check("mean_last", "float quant8", Op("MEAN", Random([33, 35, 3], -1, 1.5), [-1], 0), repeat="")
# Quantised, these sum to more than 16 bits hold. As whole numbers, their float32 sum is exact in any order.
Check("mean_deep", "float32 quant8", Op("MEAN", Random([1, 13, 15, 5], 28, 31, 1), [1, 2], 0), repeat="")
Check("reduce_sum_deep", "float32", Op("REDUCE_SUM", Random([3, 1025], 90, 127, 1), [1], False), repeat="")

ORDERED = "float int32 quant8"
close = Shuffled([5, 9], 1, 1 + 2**-12, axis=1)  # in float16 these would all be 1
for op in ["ARGMAX", "ARGMIN"]:
    Check(op, ORDERED, Op(op, Shuffled([2, 3, 33], axis=2), -1))
    Check(f"{op}_first_axis", ORDERED, Op(op, Shuffled([5, 3, 4], axis=0), 0), repeat="")
    Check(f"{op}_fine", "float32", Op(op, close, 1), repeat="")

Check("topk", ORDERED, Op("TOPK_V2", Shuffled([2, 3, 33], axis=2), 5, outputs=2))
Check("topk_fine", "float32", Op("TOPK_V2", close, 9, outputs=2), repeat="")
