# Reading and writing at given places, broadcasting and running sums, none of which NNAPI has.

INT32, REAL = "TENSOR_INT32", "float32 float16 quant8"
REPLACE, ADD, MUL, MAX, MIN = range(5)
x = Random([3, 4, 5])

Check("gather_nd", f"{REAL} int32", Op("GATHER_ND", x, [[2, 0], [0, 3], [2, 0], [1, 1]], 0))
Check("gather_nd_batches", "float32", Op("GATHER_ND", x, [[[3], [0]], [[1], [1]], [[-1], [2]]], 1), repeat="")
# As a transformer picks its attention mask, at places that arrive at run time.
Check("gather_nd_fed", "bool", Op("GATHER_ND", x, Random([2, 7, 3], 0, 2, to=INT32), 0))

Check("gather_elements", REAL, Op("GATHER_ELEMENTS", x, 1, Random([3, 7, 5], 0, 3, to=INT32)))

# input, indices, updates, reduction
Check("scatter_nd", REAL, Op("SCATTER_ND", x, [[2, 0], [0, 3], [1, -1]], Random([3, 5]), REPLACE))
repeated = [[2], [0], [2]]
table, rows = Random([3, 25, 17], -1, 2), Random([3, 25, 17], -1.5, 1)
Check(
    "scatter_nd_add", "float32 uint8", Op("SCATTER_ND", table, repeated, rows, ADD, within=(-2, 2)), repeat=""
)
for name, reduction in [("mul", MUL), ("max", MAX), ("min", MIN)]:
    Check(
        f"scatter_nd_{name}",
        "float32",
        Op("SCATTER_ND", x, repeated, Random([3, 4, 5]), reduction),
        repeat="",
    )

# A decoder writes two tokens into its cache. The second start is too late for them, and is clamped.
cache, tokens = Random([1, 2, 7, 5]), Random([1, 2, 2, 5])
Check("update_slice", REAL, Op("DYNAMIC_UPDATE_SLICE", cache, tokens, Values([0, 0, 3, 0], to=INT32)))
Check("update_slice_clamped", "float32", Op("DYNAMIC_UPDATE_SLICE", cache, tokens, [0, -1, 6, 0]), repeat="")

Check("broadcast_to", f"{REAL} bool", Op("BROADCAST_TO", Random([3, 1, 5]), [2, 3, 4, 5]))

# input, axis, exclusive, reverse. The terms are multiples of a power of two, so each sum is exact.
Check("cumsum", f"{REAL} int32", Op("CUMSUM", Random([2, 7, 5], -1, 2), 1, False, False))
Check("cumsum_exclusive_reverse", "float32", Op("CUMSUM", Random([3, 7], -1, 2), -1, True, True), repeat="")
# The stored values sum to more than 16 bits hold.
Check("cumsum_deep", "uint8", Op("CUMSUM", Random([2, 201], 28, 31, 1), 1, False, False), repeat="")
