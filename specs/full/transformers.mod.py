# The operations that NNAPI lacks: relaxed, along every axis up to rank 6, and at a small transformer's sizes.

BOOL, INT32, REAL = "TENSOR_BOOL8", "TENSOR_INT32", "float32 float16 quant8"
EPSILON = 2**-10

x, positive, scale = Random([2, 3, 16], -2, 3), Random([2, 3, 16], 0.5, 2), Weights([16], 0.25, 1.25)
cache, angles = Random([1, 5, 16], -1, 1), Random([3, 8], -1, 1)
for op, *inputs in [
    *((op, x) for op in ["ERF", "COS", "SOFTPLUS", "SILU", "CEIL", "ROUND", "SIGN"]),
    ("RECIPROCAL", positive),
    ("LEAKY_RELU", x, 0.1875),
    ("HARD_SIGMOID", x, 0.1875, 0.4375),
    ("SQUARED_DIFFERENCE", x, positive),
    ("FLOOR_MOD", x, positive),
    ("LAYER_NORMALIZATION", x, scale, Weights([16]), -1, EPSILON),
    ("RMS_NORMALIZATION", x, scale, -1, EPSILON),
    ("GROUP_NORMALIZATION", x, scale, Weights([16]), 4, EPSILON, False),
    ("ATTENTION", x, cache, cache, None, True, 0.25, 0.0),
    ("ROTARY_EMBEDDING", x, angles, Random([3, 8], -1, 1), False),
    ("GATHER_ND", x, [[1, 2], [0, 0]], 0),
    ("GATHER_ELEMENTS", x, 2, [[[15, 0], [3, 3]]]),
    ("SCATTER_ND", x, [[1], [0]], positive, 1),
    ("DYNAMIC_UPDATE_SLICE", x, Random([1, 2, 5], -2, 3), [1, 1, 7]),
    ("BROADCAST_TO", x, [2, 2, 3, 16]),
    ("CUMSUM", x, 2, False, False),
]:
    Check(op, "relaxed", Op(op, *inputs), repeat="")

SHAPE = [2, 3, 2, 3, 2, 5]
for rank in [1, 3, 6]:
    shape = SHAPE[-rank:]
    x = Random(shape, -1, 1.5, 1 / 32)
    for axis in range(rank):
        learnt, places = Weights(shape[axis:], 0.25, 1), Random(shape, 0, shape[axis] - 1, to=INT32)
        rows = Random([*shape[:axis], 4, 1], 0, shape[axis] - 1, to=INT32)
        for name, op in [
            ("layer_norm", Op("LAYER_NORMALIZATION", x, learnt, Weights(shape[axis:]), axis, 0.125)),
            ("rms_norm", Op("RMS_NORMALIZATION", x, learnt, axis - rank, 0.125)),
            ("cumsum", Op("CUMSUM", x, axis, axis % 2 == 1, axis % 3 == 1)),
            ("gather_elements", Op("GATHER_ELEMENTS", x, axis, places)),
            ("gather_nd", Op("GATHER_ND", x, rows, axis)),
        ]:
            Check(f"{name}_rank{rank}_axis{axis}", "float32 int8", op, repeat="")

# 33 tokens against themselves, and one token against a cache of 129.
for name, queries, keys in [("prefill", 33, 33), ("decode", 1, 129)]:
    for key_heads in [6, 2, 1]:
        query = Random([1, 6, queries, 64], -1, 1)
        key, value = (Random([1, key_heads, keys, 64], -1, high) for high in [1, 1.5])
        mask = None if name == "prefill" else Values([[1] * 100 + [0] * 29], to=BOOL)
        op = Op("ATTENTION", query, key, value, mask, name == "prefill", 0.125, 0.0)
        Check(f"{name}_key_heads{key_heads}", REAL, op, repeat="")

tokens, scale = Random([1, 17, 384], -2, 3), Weights([384], 0.25, 1.25)
Check(
    "layer_norm_wide", REAL, Op("LAYER_NORMALIZATION", tokens, scale, Weights([384]), 2, EPSILON), repeat=""
)
Check("rms_norm_wide", REAL, Op("RMS_NORMALIZATION", tokens, scale, 2, EPSILON), repeat="")
image, scale = Random([2, 8, 8, 64], -2, 3), Weights([64], 0.25, 1.25)
for groups in [1, 32, 64]:
    op = Op("GROUP_NORMALIZATION", image, scale, Weights([64]), groups, EPSILON, LAYOUT)
    Check(f"group_norm_groups{groups}", "float32 int8", op, repeat="")
