x, y = Input("x", ("TENSOR_FLOAT32", [1, 1])), Output("y", ("TENSOR_FLOAT32", [1]))
Model().Operation("REDUCE_MIN", x, Parameter("axes", ("TENSOR_INT32", [3]), [0, 0, 0]), False).To(y)
Example({x: [5], y: [5]}).DisableLifeTimeVariation()
