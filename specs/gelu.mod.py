# GELU in both forms. NNAPI lacks it, so `nnapi` reports these as unsupported.

for name, approximate in [("exact", False), ("tanh", True)]:
    # The forms are at most 5e-4 apart, so only float32 tells them apart.
    Check(name, "float", Op("GELU", Random([2, 3, 17], -5, 4), approximate))
    # Enough outputs to show a bias, in a range where the greatest saturate.
    Check(name, "quant8", Op("GELU", Random([2, 7, 9, 17], -2, 5), approximate, within=(-1, 4)))

# As in a transformer's feed-forward block, where drivers fuse the two. The first operation is exact.
x, weights = Random([3, 16], -2, 2, 1 / 4), Weights([17, 16], -0.5, 0.375, 1 / 8)
dense = Op("FULLY_CONNECTED", x, weights, Bias([17], -0.5, 0.5, 1 / 8), 0)
Check("after_dense", "float32", Op("GELU", dense, False), repeat="")
