x, y = Input("x", ("TENSOR_FLOAT16", [1, 2, 2, 3])), Output("y", ("TENSOR_FLOAT16", [1, 2, 1, 2]))
Model().Operation("MAX_POOL_2D", x, 1, 0, 0, 0, 2, 2, 2, 2, 0, True).To(y)
Example({x: list(range(1, 13)), y: [4, 6, 10, 12]}).DisableLifeTimeVariation()
