# A transformer's normalisations, attention and rotary embedding, none of which NNAPI has.

BOOL, FLOAT = "TENSOR_BOOL8", "float32 float16"
EPSILON, INF = 2**-10, float("inf")

# Enough tokens to show a bias. The quantised outputs saturate.
x, scale, bias = Random([2, 33, 24], -2, 3), Weights([24], 0.25, 1.25), Weights([24], -0.5, 0.25)
for name, op in [
    ("layer_norm", Op("LAYER_NORMALIZATION", x, scale, bias, -1, EPSILON, within=(-1.5, 2))),
    ("rms_norm", Op("RMS_NORMALIZATION", x, scale, -1, EPSILON, within=(-1, 1.5))),
    ("group_norm", Op("GROUP_NORMALIZATION", x, scale, bias, 4, EPSILON, False, within=(-1.5, 2))),
]:
    Check(name, f"{FLOAT} quant8", op)

x, scale, bias = Random([2, 6, 3, 5], -2, 3), Weights([6], 0.25, 1.25), Weights([6], -0.5, 0.25)
Check("group_norm_nchw", "float32 uint8", Op("GROUP_NORMALIZATION", x, scale, bias, 3, 0.25, True), repeat="")
Check("layer_norm_axes", "float32", Op("LAYER_NORMALIZATION", x, Weights([3, 5]), None, 2, 0.25), repeat="")

# The squares of the stored values sum to more than 24 bits hold.
x = Random([2, 321], 20, 31, 1)
Check("layer_norm_deep", "uint8", Op("LAYER_NORMALIZATION", x, None, None, 1, EPSILON), repeat="")
Check("rms_norm_deep", "uint8", Op("RMS_NORMALIZATION", x, None, 1, EPSILON), repeat="")
Check("group_norm_deep", "uint8", Op("GROUP_NORMALIZATION", x, None, None, 1, EPSILON, False), repeat="")

# Trained models have such outliers, whose squares overflow float16 although the result is small.
outliers = Values([[0.5, -1.25, 2000, 3, -0.75, 1, -600, 2]])
Check("rms_norm_outliers", "float32", Op("RMS_NORMALIZATION", outliers, None, 1, EPSILON))

# query, key, value, mask, causal, scale, softcap
query, key, value = (
    Random([2, 4, 17, 8], -1, 1.5),
    Random([2, 2, 17, 8], -1.5, 1),
    Random([2, 2, 17, 12], -1, 2),
)
grouped = Op("ATTENTION", query, key, value, None, True, 0.375, 0.0, within=(-0.5, 1.25))
Check("attention_causal", f"{FLOAT} quant8", grouped)

query, key, value = Random([1, 2, 3, 8], -1, 1.5), Random([1, 2, 4, 8], -1.5, 1), Random([1, 2, 4, 8], -1, 2)
seen = Values([[1, 0, 1, 0], [0, 1, 1, 1], [0, 0, 0, 1]], to=BOOL)
added = Values([[0, -INF, 0.5, -INF], [-INF, -1, 0, 0], [-INF, -INF, -INF, 0]])
for name, mask, softcap in [("bool_mask", seen, 0.0), ("added_mask", added, 0.0), ("softcap", None, 0.75)]:
    Check(
        f"attention_{name}",
        "float32",
        Op("ATTENTION", query, key, value, mask, False, 0.5, softcap),
        repeat="",
    )

# The products of the stored values sum to more than 24 bits hold, with the second key alone.
query, key = Random([1, 1, 2, 200], 0.9375, 1), Values([[[[0.25] * 200, [1] * 200]]])
deep = Op("ATTENTION", query, key, Random([1, 1, 2, 8]), None, False, 2**-7, 0.0)
Check("attention_deep", "uint8", deep, repeat="")

# input, cos, sin, interleaved
x, cos, sin = Random([2, 3, 17, 16], -1, 1.5), Random([17, 8], -1, 1), Random([17, 8], -0.75, 1)
Check("rotary", f"{FLOAT} quant8", Op("ROTARY_EMBEDDING", x, cos, sin, False, within=(-1.25, 1.5)))
x, cos, sin = Random([2, 3, 5, 16], -1, 1.5), Random([2, 1, 5, 3], -1, 1), Random([2, 1, 5, 3], -0.75, 1)
for name, interleaved in [("partial", False), ("interleaved", True)]:
    Check(f"rotary_{name}", "float32", Op("ROTARY_EMBEDDING", x, cos, sin, interleaved), repeat="")

# As in a feed-forward block, where drivers fuse the two. The first operation is exact.
x, weights = Random([3, 16], -2, 2, 1 / 4), Weights([17, 16], -0.5, 0.375, 1 / 8)
dense = Op("FULLY_CONNECTED", x, weights, Bias([17], -0.5, 0.5, 1 / 8), 0)
for op, scalars in [("SILU", []), ("LEAKY_RELU", [0.1875]), ("HARD_SIGMOID", [0.1875, 0.4375])]:
    Check(f"{op}_after_dense", "float32", Op(op, dense, *scalars), repeat="")
