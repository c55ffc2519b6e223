# The four convolutions. Every extent, stride and padding differs from its partner, and NNAPI gives each
# pair as width and then height. Explicit padding is left, right, top and bottom.

SAME, VALID = 1, 2
NONE, RELU, RELU1, RELU6 = range(4)
ALL = "float quant8 per_channel"


def conv(x, size, filters, *geometry, activation=NONE, tail=(), weights=(), **options):
    w = Weights([filters, *size, x.shape[3]], *weights)
    return Op("CONV_2D", x, w, Bias([filters]), *geometry, activation, *tail, **options)


def depthwise(x, size, filters, *geometry, activation=NONE, tail=(), weights=(), **options):
    w, multiplier = Weights([1, *size, filters], *weights, axis=3), filters // x.shape[3]
    return Op("DEPTHWISE_CONV_2D", x, w, Bias([filters]), *geometry, multiplier, activation, *tail, **options)


def grouped(x, size, filters, *geometry, activation=NONE, tail=(False,), weights=(), **options):
    w = Weights([filters, *size, x.shape[3] // 3], *weights)
    return Op("GROUPED_CONV_2D", x, w, Bias([filters]), *geometry, 3, activation, *tail, **options)


def transposed(x, size, filters, *geometry, activation=NONE, tail=(False,), weights=(), **options):
    w = Weights([filters, *size, x.shape[3]], *weights)
    return Op("TRANSPOSE_CONV_2D", x, w, Bias([filters]), *geometry, activation, *tail, **options)


def image(*shape):
    return Random(shape, -1, 2)


# SAME needs an odd amount of padding along both axes, and there are enough outputs to show a bias.
Check("conv_same", ALL, conv(image(2, 9, 14, 3), (2, 3), 17, SAME, 2, 1))
Check("depthwise_same", ALL, depthwise(image(2, 9, 14, 17), (2, 3), 17, SAME, 2, 1))
Check("grouped_same", ALL, grouped(image(2, 9, 14, 6), (2, 3), 15, SAME, 2, 1))
Check("transposed_same", ALL, transposed(image(2, 4, 5, 3), (4, 3), 9, [2, 12, 10, 9], SAME, 2, 3))
Check(
    "transposed_valid", ALL, transposed(image(1, 3, 4, 5), (2, 3), 3, [1, 6, 12, 3], VALID, 3, 2), repeat=""
)

for name, layer in [
    ("conv", conv),
    ("depthwise", depthwise),
    ("grouped", grouped),
    ("transposed", transposed),
]:
    padded = layer(image(2, 5, 7, 3), (2, 3), 6, 2, 1, 0, 1, 1, 2, tail=[LAYOUT])
    Check(f"{name}_explicit", "float32 float16 uint8 int8_per_channel", padded, repeat="")

    plain = [0, 0, 0, 0, 1, 1]  # no padding, and strides of 1
    clipped = layer(image(1, 4, 5, 3), (3, 2), 9, *plain, within=(-0.4, 0.3))
    Check(f"{name}_saturating", "quant8 per_channel", clipped, repeat="")
    for word, activation in [("relu", RELU), ("relu1", RELU1), ("relu6", RELU6)]:
        x, options = Random([1, 4, 5, 3], -4, 5, 1), {"weights": (-2, 2, 0.5), "within": (-9, 13)}
        fused = layer(x, (1, 2), 6, *plain, activation=activation, **options)
        Check(f"{name}_{word}", "float32 int8", fused, repeat="")

for name, layer in [("conv", conv), ("depthwise", depthwise)]:
    dilated = layer(image(1, 8, 9, 3), (2, 3), 6, SAME, 1, 1, tail=[False, 2, 3])
    Check(f"{name}_dilated", "float32 quant8", dilated, repeat="")

# Over 500 products of nearly the greatest values: beyond 24 bits if quantised, and beyond 65,504 in float.
# They are whole numbers, so a float32 sum is exact in any order.
for name, layer, shape, size, filters in [
    ("conv", conv, [1, 3, 4, 65], (3, 3), 5),
    ("depthwise", depthwise, [1, 19, 28, 3], (19, 27), 3),
    ("grouped", grouped, [1, 3, 4, 195], (3, 3), 3),
    ("transposed", transposed, [1, 2, 3, 513], (1, 2), 3),
]:
    deep = layer(Random(shape, 28, 31, 1), size, filters, 0, 0, 0, 0, 1, 1, weights=(28, 31, 1))
    Check(f"{name}_deep", "float32 quant8 int8_per_channel", deep, repeat="")
