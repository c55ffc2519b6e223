Configuration.dialect = "general"
x = Input("x", ("TENSOR_QUANT16_SYMM", [2], 1.0, 0))
y = Output("y", ("TENSOR_QUANT16_SYMM", [2], 2**-15, 0))
Model().Operation("SOFTMAX", x, 1.0, 0).To(y)
Example({x: [11, 0], y: [32767, 1]}).DisableLifeTimeVariation()
