Configuration.dialect = "general"
x = Input("x", ("TENSOR_QUANT8_ASYMM", [1, 2], 1.0, 0))
scales = SymmPerChannelQuantParams(channelDim=0, scales=[1.0, 2.0])
weights = Input("weights", ("TENSOR_QUANT8_SYMM_PER_CHANNEL", [2, 2], 0.0, 0), extraParams=scales)
bias = Parameter("bias", ("TENSOR_INT32", [2]), [0, 0])
y = Output("y", ("TENSOR_QUANT8_ASYMM", [1, 2], 1.0, 0))
Model().Operation("FULLY_CONNECTED", x, weights, bias, 0).To(y)
Example({x: [10, 1], weights: [3, 1, 4, 1], y: [31, 82]}).DisableLifeTimeVariation()
