x, y = Input("x", ("TENSOR_FLOAT16", [1, 1])), Output("y", ("TENSOR_FLOAT16", [2, 1]))
Model().Operation("GATHER_ND", x, Parameter("i", ("TENSOR_INT32", [2, 1]), [0, 0]), 0).To(y)
Example({x: [37], y: [37, 37]}).DisableLifeTimeVariation()
