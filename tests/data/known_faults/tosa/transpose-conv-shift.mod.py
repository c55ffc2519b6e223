x, y = Input("x", ("TENSOR_FLOAT32", [1, 1, 1, 1])), Output("y", ("TENSOR_FLOAT32", [1, 1, 3, 1]))
weights = Parameter("weights", ("TENSOR_FLOAT32", [1, 1, 1, 1]), [1])
bias = Parameter("bias", ("TENSOR_FLOAT32", [1]), [0])
SAME = 1
Model().Operation("TRANSPOSE_CONV_2D", x, weights, bias, [1, 1, 3, 1], SAME, 3, 1, 0, False).To(y)
Example({x: [5], y: [5, 0, 0]}).DisableLifeTimeVariation()
