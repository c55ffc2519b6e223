# Pairs of operations that compilers fuse. The first of each pair is exact in every type, so that the
# tolerance has only one rounding to allow for.

SAME, VALID = 1, 2
NONE = 0
MIDDLE = Steps(0.125, 120)


def image(*shape):
    return Random(shape, -1, 1.5, 0.5, within=Steps(0.25, 90))


def layer(op, x, shape, *attributes, within=MIDDLE):
    w = Weights(shape, -0.5, 0.5, 0.25, within=Steps(0.125, 128))
    filters = shape[3] if op == "DEPTHWISE_CONV_2D" else shape[0]
    return Op(op, x, w, Bias([filters], -1, 1, 0.125), *attributes, within=within)


x = image(1, 5, 7, 6)
FIRST = {
    "conv": layer("CONV_2D", x, [6, 2, 3, 6], SAME, 1, 1, NONE),
    "depthwise": layer("DEPTHWISE_CONV_2D", x, [1, 3, 2, 6], SAME, 1, 1, 1, NONE),
    "grouped": layer("GROUPED_CONV_2D", x, [6, 2, 3, 3], VALID, 1, 1, 2, NONE, False),
    "transposed": layer("TRANSPOSE_CONV_2D", x, [6, 2, 2, 6], 0, 0, 0, 0, 2, 2, NONE, False),
    "dense": layer("FULLY_CONNECTED", image(4, 9), [6, 9], NONE),
    "add": Op("ADD", x, image(6), NONE, within=MIDDLE),
    "mul": Op("MUL", x, image(6), NONE, within=MIDDLE),
    "pad": Op("PAD", x, [[0, 0], [1, 0], [2, 1], [0, 0]]),
}
SECOND = {
    "add": lambda y: Op("ADD", y, Random([6], -2, 1), NONE),
    "mul": lambda y: Op("MUL", y, Random([6], -2, 1), NONE),
    "prelu": lambda y: Op("PRELU", y, Random([6], 0.125, 0.75, constant=True)),
    "softmax": lambda y: Op("SOFTMAX", y, 1.0),
    "max_pool": lambda y: Op("MAX_POOL_2D", y, VALID, 2, 1, 3, 2, NONE),
    "average_pool": lambda y: Op("AVERAGE_POOL_2D", y, VALID, 2, 1, 3, 3, NONE),
    "conv": lambda y: layer("CONV_2D", y, [5, 1, 2, 6], VALID, 1, 1, NONE, within=None),
    "depthwise": lambda y: layer("DEPTHWISE_CONV_2D", y, [1, 3, 3, 6], VALID, 2, 2, 1, NONE, within=None),
}

for first, seconds in {
    "conv": "add mul relu relu6 prelu logistic hard_swish max_pool average_pool depthwise",
    "depthwise": "add relu6 hard_swish conv",
    "grouped": "relu",
    "transposed": "add relu",
    "dense": "add relu tanh logistic softmax",
    "add": "relu relu1",
    "mul": "add",
    "pad": "conv depthwise max_pool average_pool",
}.items():
    for second in seconds.split():
        pair = SECOND[second](FIRST[first]) if second in SECOND else Op(second.upper(), FIRST[first])
        Check(f"{first}_{second}", "float32 float16 quant8", pair, repeat="")

# A result that is also an output must still be written when its reader is fused.
Check("conv_relu_both", "float32 quant8", FIRST["conv"], Op("RELU", FIRST["conv"]))
