x, y = Input("x", ("TENSOR_FLOAT32", [1])), Output("y", ("TENSOR_FLOAT32", [1]))
Model().Operation("LOG_SOFTMAX", x, 1.0, 0).To(y)
Example({x: [89], y: [0]}).DisableLifeTimeVariation()
