# Windows of each size, stride and padding, in both layouts. A pair in a name is width by height.

import itertools

NONE = 0
SIZES = [(1, 1), (3, 1), (2, 3), (3, 3), (4, 2), (3, 5)]
STRIDES = [(1, 1), (2, 2), (3, 2)]

x = Random([2, 8, 11, 3], -1, 1.25)

for (width, height), stride in itertools.product(SIZES, STRIDES):
    # Explicit padding is as lopsided as the window allows.
    for word, padding in [("same", [1]), ("valid", [2]), ("explicit", [width - 1, 0, 0, height - 1])]:
        name, slide = "{}x{}_by_{}x{}_{}".format(width, height, *stride, word), [*padding, *stride]
        filters = Weights([5, height, width, 3], -0.25, 0.375), Bias([5])
        planes = Weights([1, height, width, 6], axis=3), Bias([6])
        weighted = {
            "conv": Op("CONV_2D", x, *filters, *slide, NONE, LAYOUT),
            "depthwise": Op("DEPTHWISE_CONV_2D", x, *planes, *slide, 2, NONE, LAYOUT),
        }
        if word == "explicit":
            weighted["transposed"] = Op("TRANSPOSE_CONV_2D", x, *filters, *slide, NONE, LAYOUT)
        for kind, op in weighted.items():
            Check(f"{kind}_{name}", "float32 uint8 int8_per_channel", op, repeat="")
        for pool in ["AVERAGE_POOL_2D", "MAX_POOL_2D"]:
            op = Op(pool, x, *slide, width, height, NONE, LAYOUT)
            Check(f"{pool}_{name}", "float32 quant8", op, repeat="")

for dilation, (word, scheme) in itertools.product([(2, 1), (1, 3), (3, 2)], [("same", 1), ("valid", 2)]):
    name, tail = "dilated_{}x{}_{}".format(*dilation, word), (NONE, LAYOUT, *dilation)
    conv = Op("CONV_2D", x, Weights([5, 2, 3, 3]), Bias([5]), scheme, 1, 1, *tail)
    depthwise = Op("DEPTHWISE_CONV_2D", x, Weights([1, 2, 3, 3], axis=3), Bias([3]), scheme, 1, 1, 1, *tail)
    Check(f"conv_{name}", "float quant8 per_channel", conv, repeat="")
    Check(f"depthwise_{name}", "float quant8 per_channel", depthwise, repeat="")
