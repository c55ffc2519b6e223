# Layers of the size that image networks have, which a driver must cut into tiles. The values are multiples
# of a power of two, so a float32 sum is exact in any order. Weights go through shared memory.

Configuration.use_shm_for_weights = True

SAME, VALID = 1, 2
NONE, RELU6 = 0, 3
REAL, WEIGHTED = "float32 quant8", "float32 uint8 per_channel"


def image(*shape):
    return Random(shape, -1, 2, 1 / 64)


def weights(shape, axis=0):
    return Weights(shape, -0.25, 0.25, 1 / 128, axis), Bias([shape[axis]], -1, 1, 1 / 64)


for name, types, op in [
    ("stem", WEIGHTED, Op("CONV_2D", image(1, 96, 128, 3), *weights([24, 3, 3, 3]), SAME, 2, 2, RELU6)),
    (
        "pointwise",
        WEIGHTED,
        Op("CONV_2D", image(1, 14, 18, 384), *weights([96, 1, 1, 384]), SAME, 1, 1, NONE),
    ),
    ("spatial", WEIGHTED, Op("CONV_2D", image(1, 14, 18, 72), *weights([40, 3, 3, 72]), SAME, 1, 1, NONE)),
    (
        "depthwise",
        WEIGHTED,
        Op("DEPTHWISE_CONV_2D", image(1, 28, 36, 144), *weights([1, 5, 5, 144], 3), SAME, 2, 2, 1, RELU6),
    ),
    ("classifier", REAL, Op("FULLY_CONNECTED", image(2, 640), *weights([1001, 640]), NONE)),
    ("attention", "float32 int8", Op("BATCH_MATMUL", image(4, 65, 32), image(4, 49, 32), False, True)),
    ("residual", REAL, Op("ADD", image(1, 56, 72, 24), Random([1, 56, 72, 24]), NONE)),
    ("excitation", REAL, Op("MUL", image(1, 28, 36, 72), Random([1, 1, 1, 72], 0, 1), NONE)),
    ("max_pool", REAL, Op("MAX_POOL_2D", image(1, 56, 72, 24), SAME, 2, 2, 3, 3, NONE)),
    ("global_pool", REAL, Op("AVERAGE_POOL_2D", image(1, 7, 9, 1280), VALID, 1, 1, 9, 7, NONE)),
    ("upsampling", "float32 uint8", Op("RESIZE_BILINEAR", image(1, 17, 21, 21), 81, 65, False, True, False)),
    ("softmax", REAL, Op("SOFTMAX", Random([2, 1001], -12, 6), 1.0)),
]:
    Check(name, types, op, repeat=types)
