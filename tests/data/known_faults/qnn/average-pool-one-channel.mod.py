kind = ("TENSOR_QUANT8_ASYMM", [1, 1, 1, 2], 1.0, 0)
x, y = Input("x", kind), Output("y", kind)
Model().Operation("AVERAGE_POOL_2D", x, 0, 1, 0, 0, 1, 1, 2, 1, 0, True).To(y)
Example({x: [60, 60], y: [60, 60]}).DisableLifeTimeVariation()
