x = Input("x", ("TENSOR_QUANT8_ASYMM", [1, 2, 8, 1], 1.0, 0))
y = Output("y", ("TENSOR_QUANT8_ASYMM", [1, 2, 4, 1], 1.0, 0))
Model().Operation("AVERAGE_POOL_2D", x, 1, 1, 0, 1, 2, 2, 3, 3, 0, True).To(y)
Example({x: [60] * 16, y: [60] * 8}).DisableLifeTimeVariation()
