# Resizing, and the other operations on images.

for types in ["float", "quant8", "quant16"]:
    Sweep("RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR", types)

Sweep("L2_POOL_2D INSTANCE_NORMALIZATION", "float quant8 quant16")
