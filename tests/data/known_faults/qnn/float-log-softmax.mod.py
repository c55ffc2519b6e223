x, y = Input("x", ("TENSOR_FLOAT32", [2, 1])), Output("y", ("TENSOR_FLOAT32", [2, 1]))
Model().Operation("LOG_SOFTMAX", x, 1.0, 1).To(y)
Example({x: [-100, -100], y: [0, 0]}).DisableLifeTimeVariation()
