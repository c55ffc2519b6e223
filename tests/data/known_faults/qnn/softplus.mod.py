x, y = Input("x", ("TENSOR_FLOAT32", [1])), Output("y", ("TENSOR_FLOAT32", [1]))
Model().Operation("SOFTPLUS", x).To(y)
Example({x: [-1.25], y: [0.2519291]}).DisableLifeTimeVariation()
