x, y = Input("x", ("TENSOR_FLOAT16", [1, 4, 5, 8])), Output("y", ("TENSOR_FLOAT16", [1, 1, 2, 8]))
Model().Operation("AVERAGE_POOL_2D", x, 2, 1, 1, 4, 4, 0).To(y)
Example({x: [8000] * 160, y: [8000] * 16}).DisableLifeTimeVariation()
