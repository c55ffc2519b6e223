x, y = Input("x", ("TENSOR_FLOAT32", [2])), Output("y", ("TENSOR_FLOAT32", [1]))
Model().Operation("MEAN", x, Parameter("axes", ("TENSOR_INT32", [2]), [0, 0]), 1).To(y)
Example({x: [2, 4], y: [3]}).DisableLifeTimeVariation()
