x, y = Input("x", ("TENSOR_FLOAT32", [1])), Output("y", ("TENSOR_FLOAT32", [1]))
Model().Operation("ROUND", x).To(y)
Example({x: [2.5], y: [2]}).DisableLifeTimeVariation()
