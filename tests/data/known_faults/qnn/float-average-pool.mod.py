x, y = Input("x", ("TENSOR_FLOAT16", [1, 2, 2, 2])), Output("y", ("TENSOR_FLOAT16", [1, 2, 2, 2]))
Model().Operation("AVERAGE_POOL_2D", x, 0, 1, 0, 1, 1, 1, 2, 2, 0, True).To(y)
Example({x: [60] * 8, y: [60] * 8}).DisableLifeTimeVariation()
