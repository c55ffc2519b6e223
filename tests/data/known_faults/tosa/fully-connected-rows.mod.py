x, y = Input("x", ("TENSOR_FLOAT32", [2, 1])), Output("y", ("TENSOR_FLOAT32", [1, 1]))
weights = Parameter("weights", ("TENSOR_FLOAT32", [1, 2]), [3, 4])
Model().Operation("FULLY_CONNECTED", x, weights, Parameter("bias", ("TENSOR_FLOAT32", [1]), [0]), 0).To(y)
Example({x: [1, 2], y: [11]}).DisableLifeTimeVariation()
