x, y = Input("x", ("TENSOR_FLOAT32", [1, 1, 2, 1])), Output("y", ("TENSOR_FLOAT32", [1, 1, 4, 1]))
Model().Operation("RESIZE_NEAREST_NEIGHBOR", x, 4, 1, False).To(y)
Example({x: [1, 2], y: [1, 1, 2, 2]}).DisableLifeTimeVariation()
