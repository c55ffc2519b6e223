x, y = Input("x", ("TENSOR_FLOAT16", [1, 1, 4, 1])), Output("y", ("TENSOR_FLOAT16", [1, 1, 2, 1]))
w, b = Parameter("w", ("TENSOR_FLOAT16", [1, 1, 1, 1]), [2]), Parameter("b", ("TENSOR_FLOAT16", [1]), [0])
Model().Operation("CONV_2D", x, w, b, 0, 0, 0, 0, 3, 1, 0).To(y)
Example({x: [1, 2, 3, 4], y: [2, 8]}).DisableLifeTimeVariation()
