x, y = Input("x", ("TENSOR_FLOAT16", [1, 2, 1, 1])), Output("y", ("TENSOR_FLOAT16", [1, 1, 1, 1]))
Model().Operation("MAX_POOL_2D", x, 0, 0, 0, 0, 2, 2, 1, 2, 0).To(y)
Example({x: [1, 2], y: [2]}).DisableLifeTimeVariation()
