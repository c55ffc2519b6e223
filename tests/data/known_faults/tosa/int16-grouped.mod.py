Configuration.dialect = "general"
x = Input("x", ("TENSOR_QUANT16_SYMM", [1, 1, 1, 2], 1.0, 0))
weights = Parameter("weights", ("TENSOR_QUANT8_ASYMM_SIGNED", [2, 1, 1, 1], 1.0, 0), [3, 4])
bias = Parameter("bias", ("TENSOR_INT64", [2], 1.0, 0), [0, 0])
y = Output("y", ("TENSOR_QUANT16_SYMM", [1, 1, 1, 2], 1.0, 0))
Model().Operation("GROUPED_CONV_2D", x, weights, bias, 1, 1, 1, 2, 0, False).To(y)
Example({x: [1, 2], y: [3, 8]}).DisableLifeTimeVariation()
