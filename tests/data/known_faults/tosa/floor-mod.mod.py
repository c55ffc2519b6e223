x, y = Input("x", ("TENSOR_FLOAT32", [1])), Output("y", ("TENSOR_FLOAT32", [1]))
divisor = Parameter("divisor", ("TENSOR_FLOAT32", [1]), [4])
Model().Operation("FLOOR_MOD", x, divisor).To(y)
Example({x: [7], y: [3]}).DisableLifeTimeVariation()
