x, y = Input("x", ("TENSOR_FLOAT16", [2, 1, 1, 1])), Output("y", ("TENSOR_FLOAT16", [2, 1, 1, 1, 1]))
Model().Operation("GATHER", x, 1, Parameter("i", ("TENSOR_INT32", [1, 1]), [0])).To(y)
Example({x: [1, 2], y: [1, 2]}).DisableLifeTimeVariation()
