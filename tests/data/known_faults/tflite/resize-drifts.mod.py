INT8 = "TENSOR_QUANT8_ASYMM_SIGNED"
x = Values([[[[0], [100]] * 300]], to=(INT8, 1, 0))
Check("row", "int8", Op("RESIZE_BILINEAR", x, 900, 1, False), repeat="")
