Configuration.dialect = "general"
x = Input("x", ("TENSOR_QUANT16_ASYMM", [1, 1, 1, 1], 1.0, 0))
weights = Parameter("weights", ("TENSOR_QUANT8_ASYMM_SIGNED", [1, 1, 1, 1], 1.0, 0), [1])
bias = Parameter("bias", ("TENSOR_INT32", [1], 1.0, 0), [0])
y = Output("y", ("TENSOR_QUANT16_ASYMM", [1, 1, 1, 1], 1.0, 0))
Model().Operation("CONV_2D", x, weights, bias, 0, 0, 0, 0, 1, 1, 0).To(y)
Example({x: [1000], y: [1000]}).DisableLifeTimeVariation()
