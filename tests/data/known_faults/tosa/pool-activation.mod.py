x, y = Input("x", ("TENSOR_FLOAT32", [1, 1, 2, 1])), Output("y", ("TENSOR_FLOAT32", [1, 1, 1, 1]))
RELU = 1
Model().Operation("MAX_POOL_2D", x, 0, 0, 0, 0, 1, 1, 2, 1, RELU).To(y)
Example({x: [-8, -4], y: [0]}).DisableLifeTimeVariation()
