Configuration.dialect = "general"
x = Random([2, 3, 3, 2304], -1.5, 1.48, to=("TENSOR_QUANT8_ASYMM", 0.0117, 128))
Check("bias", "uint8", Op("MEAN", x, [1, 2], 1, to=("TENSOR_QUANT8_ASYMM", 0.0029, 127)), repeat="")
