# Sums of products in the forms that NPUs now run: 16-bit activations with 8-bit weights, and 4-bit weights.

SAME, VALID = 1, 2
NONE, RELU, RELU1, RELU6 = range(4)
W4 = "int8_w4 uint8_w4 uint16_w4 int16_w4"
ALL = f"quant16 per_channel16 {W4}"


def image(*shape):
    return Random(shape, -1, 2)


def conv(x, size, filters, *geometry, activation=NONE, weights=(), **options):
    w = Weights([filters, *size, x.shape[3]], *weights)
    return Op("CONV_2D", x, w, Bias([filters]), *geometry, activation, **options)


def dense(x, w, activation=NONE, **options):
    return Op("FULLY_CONNECTED", x, w, Bias(w.shape[:1]), activation, **options)


# Odd numbers of weights leave half a byte over in 4 bits. There are enough outputs to show a bias.
Check("conv_same", ALL, conv(image(2, 9, 14, 3), (3, 3), 17, SAME, 2, 1))
Check("conv_pointwise", f"per_channel16 {W4}", conv(image(1, 7, 5, 33), (1, 1), 33, VALID, 1, 1), repeat="")
x, w = image(2, 9, 14, 17), Weights([1, 3, 3, 17], axis=3)
Check("depthwise", ALL, Op("DEPTHWISE_CONV_2D", x, w, Bias([17]), SAME, 1, 1, 1, NONE))
x, w = image(2, 9, 14, 6), Weights([15, 2, 3, 2])
Check("grouped", "per_channel16 int8_w4", Op("GROUPED_CONV_2D", x, w, Bias([15]), SAME, 2, 1, 3, NONE, False))
x, w = image(2, 4, 5, 3), Weights([9, 4, 3, 3])
transposed = Op("TRANSPOSE_CONV_2D", x, w, Bias([9]), [2, 12, 10, 9], SAME, 2, 3, NONE, False)
Check("transposed", "quant16 per_channel16 int8_w4", transposed)

Check("dense", f"{ALL} float32_w8 float32_w4", dense(image(41, 14), Weights([33, 14])))
Check(
    "dense_wide", "float32_w4_blocks int8_w4_blocks uint16_w4_blocks", dense(image(17, 96), Weights([65, 96]))
)
Check("matmul", "quant16", Op("BATCH_MATMUL", image(3, 21, 7), Weights([7, 19], axis=1), False, False))
a, b = image(2, 3, 21, 7), Random([2, 1, 19, 7], -0.5, 0.375)
Check("matmul_of_activations", "quant16", Op("BATCH_MATMUL", a, b, False, True))
rows = Random([5], 0, 10, to="TENSOR_INT32")
lookup = Op("EMBEDDING_LOOKUP", rows, Weights([11, 64]))
Check("embedding", "float32_w8 float32_w4 float32_w4_blocks", lookup)

clipped = conv(image(1, 4, 5, 3), (3, 2), 9, VALID, 1, 1, within=(-0.4, 0.3))
Check("conv_saturating", "per_channel16 int8_w4", clipped, repeat="")
for name, activation in [("relu", RELU), ("relu6", RELU6)]:
    fused = dense(Random([9, 4], -4, 5), Weights([5, 4], -2, 2), activation, within=(-9, 13))
    Check(f"dense_{name}", "per_channel16 int8_w4", fused, repeat="")

# In 16 bits, 1,026 products of nearly the greatest values are beyond a 32-bit accumulator.
deep = dense(Random([2, 1026], 28, 31), Weights([5, 1026], 28, 31))
Check("dense_deep", "per_channel16 int8_w4 uint16_w4", deep, repeat="")
