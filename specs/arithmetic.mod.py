# Element-wise operations on two broadcast tensors. Unequal ranges give unequal scales and zero points.

NONE, RELU, RELU1, RELU6 = range(4)
MANY = [2, 7, 9, 17]  # enough outputs to show a bias, with a channel past the last whole vector

for op in ["ADD", "SUB", "MUL"]:
    a, b = Random(MANY, -3, 5), Random([7, 1, 17], -2, 1)
    Check(op, "float quant8 int32", Op(op, a, b, NONE))
    a, b = Random([3, 1, 5], -4, 5), Random([4, 5], -4, 3, constant=True)
    Check(f"{op}_saturating", "quant8", Op(op, a, b, NONE, within=(-1.5, 2.5)), repeat="")
    for name, activation in [("relu", RELU), ("relu1", RELU1), ("relu6", RELU6)]:
        a, b = Random([2, 9, 5], -6, 7), Random([9, 5], -5, 4)
        Check(f"{op}_{name}", "float32 uint8", Op(op, a, b, activation, within=(-9, 13)), repeat="")

Check("div", "float", Op("DIV", Random([2, 3, 17]), Random([3, 1], 0.5, 4), NONE))
Check("div_negative", "float", Op("DIV", Random([5]), Random([4, 5], -4, -0.5), NONE), repeat="")
Check("div_relu1", "float", Op("DIV", Random([4, 5]), Random([5], 0.5, 2), RELU1), repeat="")
# Quotients are positive, where flooring and truncating agree.
Check("div_int32", "int32", Op("DIV", Random([4, 5], 0, 900), Random([5], 0.002, 0.05), NONE))

for op in ["MAXIMUM", "MINIMUM"]:
    a, b = Random(MANY, -3, 5), Random([9, 17], -4, 3)
    Check(op, "float int32", Op(op, Random([2, 3, 17]), Random([3, 1], -2, 4)))
    Check(f"{op}_rescaled", "quant8", Op(op, a, b, within=(-5, 6)))
    a, b = Random([3, 1, 5]), Random([4, 5])
    Check(f"{op}_equal_scales", "quant8", Op(op, a, b, within=(-3, 5)), repeat="")
    Check(f"{op}_saturating", "quant8", Op(op, a, b, within=(-1, 1.5)), repeat="")

Check("prelu", "float quant8", Op("PRELU", Random(MANY, -5, 3), Random([1, 1, 17], -0.5, 1, constant=True)))
x, alpha = Random([2, 3, 5], -5, 3), Random([3, 1], 0.25, 2)
Check("prelu_saturating", "quant8", Op("PRELU", x, alpha, within=(-2, 1)), repeat="")

Check("pow", "float", Op("POW", Random([2, 3, 5], 0.5, 3), Random([3, 1], -1.5, 1.5)))
Check("pow_whole", "float32", Op("POW", Random([4, 5], -3, -0.5), Values([0, 1, 2, 3, -1])))
