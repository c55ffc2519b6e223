Configuration.dialect = "general"
x, y = Input("x", ("TENSOR_FLOAT32", [1, 64])), Output("y", ("TENSOR_FLOAT32", [1, 4]))
blocks = BlockQuantParams(blockShape=[1, 32], scales=[1] * 8, zeroPoints=[0] * 8)
weights = Parameter("weights", ("TENSOR_QUANT4_ASYMM_SIGNED", [4, 64]), [1] * 256, extraParams=blocks)
bias = Parameter("bias", ("TENSOR_FLOAT32", [4]), [0] * 4)
Model().Operation("FULLY_CONNECTED", x, weights, bias, 0).To(y)
Example({x: [1] * 64, y: [64] * 4}).DisableLifeTimeVariation()
