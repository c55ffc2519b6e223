x, y = Input("x", ("TENSOR_FLOAT32", [2, 1])), Output("y", ("TENSOR_FLOAT32", [2, 1]))
Model().Operation("SOFTMAX", x, 0.75, 0).To(y)
Example({x: [1, 1], y: [0.5, 0.5]}).DisableLifeTimeVariation()
