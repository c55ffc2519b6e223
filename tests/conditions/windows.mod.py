# Seeded convolutions, pools and pairs, in which the classes vary independently.

import random

pick = random.Random(1).choice

for number in range(70):
    kernel, channels = [pick([1, 2, 3]), pick([1, 2, 3])], pick([1, 3, 4, 5, 8])
    x = Random([pick([1, 1, 2]), pick([9, 10]), pick([9, 10]), channels], -1, 1.25)
    outputs, stride = pick([1, 2, 4]), pick([1, 1, 2])
    dilation = [pick([1, 2, 3]), pick([1, 2, 3])] if stride == 1 else [1, 1]
    filters = Weights([outputs, *kernel, channels], -0.25, 0.375), Bias([outputs])
    conv = Op("CONV_2D", x, *filters, pick([1, 2]), stride, stride, pick([0, 1]), False, *dilation)
    Check(f"conv_{number}", pick(["float32 int8", "float16 uint8"]), conv, repeat="")
    pool = Op("MAX_POOL_2D", x, pick([1, 2]), stride, stride, *kernel, 0)
    Check(f"pool_{number}", pick(["float32", "int8"]), pool, repeat="")
    first = pick([conv, pool, Op("ABS", x), Op("NEG", x)])
    Check(f"pair_{number}", "float32", Op(pick(["RELU", "NEG", "ABS"]), first), repeat="")
