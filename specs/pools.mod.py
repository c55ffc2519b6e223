# The three pools. NNAPI gives the padding, then the strides and the window, each as width and then height.

SAME, VALID = 1, 2
NONE, RELU, RELU1, RELU6 = range(4)

for op, types in [
    ("AVERAGE_POOL_2D", "float quant8"),
    ("MAX_POOL_2D", "float quant8"),
    ("L2_POOL_2D", "float"),
]:
    # SAME needs an odd amount of padding along both axes, and there are enough outputs to show a bias.
    Check(f"{op}_same", types, Op(op, Random([2, 11, 14, 17], -1, 1.5), SAME, 2, 3, 3, 5, NONE))

x = Random([2, 5, 7, 3], -2, 3)
Check("l2_pool_2d_explicit", "float", Op("L2_POOL_2D", x, 2, 1, 0, 1, 2, 1, 3, 2, NONE, LAYOUT), repeat="")
Check("l2_pool_2d_odd", "float32", Op("L2_POOL_2D", x, SAME, 3, 2, 2, 4, NONE), repeat="")
for name, activation, reach in [("relu1", RELU1, 2), ("relu6", RELU6, 11)]:
    x = Random([1, 5, 7, 5], -reach, reach)
    Check(f"l2_pool_2d_{name}", "float", Op("L2_POOL_2D", x, VALID, 1, 2, 2, 1, activation), repeat="")

# 195 values near the top of their range sum to more than 16 bits hold.
x = Random([1, 13, 15, 5], 28, 31, 1)
Check(
    "average_pool_2d_global", "float32 quant8", Op("AVERAGE_POOL_2D", x, VALID, 1, 1, 15, 13, NONE), repeat=""
)
