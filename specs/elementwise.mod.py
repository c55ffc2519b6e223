# Element-wise functions that NNAPI lacks. specs/full/transformers.mod.py has their relaxed forms.

FEW, MANY = [2, 3, 17], [2, 7, 9, 17]  # MANY is enough to show a bias

# `within` is where the quantised output saturates.
for op, low, high, scalars, within in [
    ("ERF", -2, 3, [], (-0.75, 1)),
    ("COS", -4, 3, [], (-1, 0.75)),
    ("RECIPROCAL", 0.25, 6, [], (-0.25, 2)),
    ("SOFTPLUS", -4, 6, [], (-1, 5)),
    ("SILU", -4, 5, [], (-1, 4)),
    ("LEAKY_RELU", -5, 4, [0.1875], (-1, 3)),
    ("HARD_SIGMOID", -3, 4, [0.1875, 0.4375], (-0.25, 0.875)),
]:
    Check(op, "float32 float16", Op(op, Random(FEW, low, high), *scalars))
    Check(op, "quant8", Op(op, Random(MANY, low, high, within=(min(low, -1), high)), *scalars, within=within))

# A naive exponential overflows here.
Check("softplus_large", "float32", Op("SOFTPLUS", Values([-200, -20, 20, 100, 200])))

# The inputs hold whole numbers and halves exactly. A result of 1 falls between two of the output's steps.
for op, within in [
    ("CEIL", Steps(4 / 203, 100)),
    ("ROUND", Steps(4 / 203, 100)),
    ("SIGN", Steps(4 / 803, 30)),
]:
    Check(op, "float32 float16", Op(op, Random(FEW, -5, 7, 1 / 8)))
    Check(op, "quant8", Op(op, Random(MANY, -2.5, 2.5, within=Steps(1 / 16, 90)), within=within))
Check("sign", "int32", Op("SIGN", Random(FEW, -2, 2, 1)))
# float16 holds none of these.
Check("ceil_fine", "float32", Op("CEIL", Values([3.0001, -0.9999, 4096.5])))
Check("round_fine", "float32", Op("ROUND", Values([2.5001, -1.4999, 4097.25])))
Check("sign_fine", "float32", Op("SIGN", Values([1e-10, -1e-10, 0])))

a, b = Random(FEW, -1, 2), Random([3, 1], -1, 1)
Check("squared_difference", "float32 float16 int32", Op("SQUARED_DIFFERENCE", a, b))
a, b = Random(MANY, -1, 2), Random([9, 17], -1.5, 1)
Check("squared_difference", "quant8", Op("SQUARED_DIFFERENCE", a, b, within=(-1, 6)))

# Each pair of signs. The divisors are exact in every type, so no remainder is near its jump by chance.
divisors = Values([[1.25], [-2.5], [3]], within=Steps(1 / 4, 70))
Check("floor_mod", "float32 float16 int32", Op("FLOOR_MOD", Random(FEW, -7, 9), divisors))
dividends = Random([8, 7, 3, 17], -7, 8, within=Steps(1 / 16, 120))
Check("floor_mod", "quant8", Op("FLOOR_MOD", dividends, divisors, within=(-2, 2.5)))
