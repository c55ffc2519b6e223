Configuration.dialect = "general"
x = Input("x", ("TENSOR_QUANT16_SYMM", [1, 1, 1, 2], 1.0, 0))
y = Output("y", ("TENSOR_QUANT16_SYMM", [1, 1, 1, 1], 1.0, 0))
Model().Operation("AVERAGE_POOL_2D", x, 0, 0, 0, 0, 1, 1, 2, 1, 0, True).To(y)
Example({x: [2, 4], y: [3]}).DisableLifeTimeVariation()
