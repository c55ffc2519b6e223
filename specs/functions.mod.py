# Functions of each element of one tensor, and conversions between types.

FLOAT32, FLOAT16, INT32 = "TENSOR_FLOAT32", "TENSOR_FLOAT16", "TENSOR_INT32"
FEW, MANY = [2, 3, 17], [2, 7, 9, 17]  # MANY is enough to show a bias

for op, types, low, high in [
    ("ABS", "float int32", -5, 3),
    ("NEG", "float int32", -3, 5),
    ("FLOOR", "float", -5, 7),
    ("EXP", "float", -5, 2),
    ("LOG", "float", 0.25, 12),
    ("SIN", "float", -4, 3),
    ("SQRT", "float", 0, 30),
    ("RSQRT", "float", 0.25, 12),
    ("RELU", "float quant8", -3, 5),
    ("RELU1", "float quant8", -2, 3),
    ("RELU6", "float quant8", -3, 9),
]:
    Check(op, types, Op(op, Random(FEW, low, high)))

# float16 holds neither these fractions nor these whole numbers.
Check("floor_fine", "float32", Op("FLOOR", Values([2.9999, -1.0001, 4097.5, -70000.25])))
Check("elu", "float", Op("ELU", Random(FEW, -5, 3), 0.75))

# Each range reaches where the quantised output saturates.
for op, low, high in [("LOGISTIC", -5, 7), ("TANH", -2.5, 3.5), ("HARD_SWISH", -4, 5)]:
    Check(op, "float", Op(op, Random(FEW, low, high)))
    Check(op, "quant8", Op(op, Random(MANY, low, high), within=(-1, 4)))
Check("rsqrt", "quant8", Op("RSQRT", Random(MANY, 0.25, 6, within=(-1, 6)), within=(-0.25, 1.5)))

for name, source in [("float32", FLOAT32), ("float16", FLOAT16)]:
    Check(f"quantize_{name}", "quant8", Op("QUANTIZE", Random(MANY, -4, 6, to=source), within=(-3, 5)))
    Check(f"dequantize_{name}", "quant8", Op("DEQUANTIZE", Random(FEW), to=source))
large = Random(FEW, -100_000, 200_000, to=FLOAT32)
Check("quantize_large", "quant8", Op("QUANTIZE", large, within=(-100_000, 200_000)), repeat="")
Check("dequantize_symmetric", "int8", Op("DEQUANTIZE", Random(FEW, to=("TENSOR_QUANT8_SYMM", 0.043, 0))))
for axis in [0, 2]:
    filters = Weights([5, 2, 7], axis=axis, constant=False)
    Check(f"dequantize_axis{axis}", "int8_per_channel", Op("DEQUANTIZE", filters))

# Casts of whole numbers, which need no rule for rounding.
CASTABLE = {"float32": FLOAT32, "float16": FLOAT16, "int32": INT32, "uint8": ("TENSOR_QUANT8_ASYMM", 1, 0)}
for name, source in CASTABLE.items():
    for word, target in CASTABLE.items():
        Check(f"cast_from_{name}_to", word, Op("CAST", Random([3, 7], 0, 255, 1, to=source), to=target))
Check("cast_large_to", "int32", Op("CAST", Random([3, 7], -9e6, 9e6, 1, to=FLOAT32)))
beyond = Values([-300, -1, 0, 255, 256, 700], to=FLOAT32)
Check("cast_saturating_to", "uint8", Op("CAST", beyond, to=CASTABLE["uint8"]))
