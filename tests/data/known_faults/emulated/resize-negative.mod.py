x = Random([1, 8, 8, 8], -4, -1)
Check("bias", "int8", Op("RESIZE_BILINEAR", x, 23, 21, False), repeat="")
