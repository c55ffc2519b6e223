# Resizing. NNAPI gives the new width before the new height, then the layout and the sampling flags.
# From 5x7 pixels to 8x4, no sample lies where the last bit of its position could choose another pixel.

MODES = {"origin": (False, False), "align_corners": (True, False), "half_pixel": (False, True)}

image = Random([2, 5, 7, 5], -1, 1.5)
# AOSP's runtime rounds a negative int8 interpolation wrongly, so these stored values stay above 0.
bright = Random([2, 5, 7, 5], 1.25, 5, within=(-3, 5))

for name, op, types, x in [
    ("bilinear", "RESIZE_BILINEAR", "float uint8", image),
    ("bilinear", "RESIZE_BILINEAR", "int8", bright),
    ("nearest", "RESIZE_NEAREST_NEIGHBOR", "float quant8", image),
]:
    for mode, flags in MODES.items():
        Check(f"{name}_{mode}", types, Op(op, x, 4, 8, False, *flags))
    Check(name, types, Op(op, x, 4, 8, LAYOUT), repeat="")
    Check(f"{name}_by_factors", types, Op(op, x, 2.0, 4.0, False), repeat="")
