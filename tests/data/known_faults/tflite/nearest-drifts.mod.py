x = Values([[[[0], [100]] * 2048 + [[0]]]], to=("TENSOR_QUANT8_ASYMM_SIGNED", 1, 0))
Check("row", "int8", Op("RESIZE_NEAREST_NEIGHBOR", x, 4099, 1, False), repeat="")
