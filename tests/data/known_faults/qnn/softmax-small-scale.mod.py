Configuration.dialect = "general"
x = Input("x", ("TENSOR_QUANT16_SYMM", [2], 2**-20, 0))
y = Output("y", ("TENSOR_QUANT16_SYMM", [2], 2**-15, 0))
Model().Operation("SOFTMAX", x, 1.0).To(y)
Example({x: [0, 640], y: [16379, 16389]}).DisableLifeTimeVariation()
