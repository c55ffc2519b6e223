x, y = Input("x", ("TENSOR_FLOAT16", [33, 2])), Output("y", ("TENSOR_INT32", [33]))
Model().Operation("ARGMIN", x, 1).To(y)
Example({x: [2, 1, 1, 2] * 16 + [2, 1], y: [1, 0] * 16 + [1]}).DisableLifeTimeVariation()
