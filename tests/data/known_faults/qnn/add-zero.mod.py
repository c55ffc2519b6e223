x, y = Input("x", ("TENSOR_QUANT8_ASYMM", [1], 1.0, 0)), Output("y", ("TENSOR_QUANT8_ASYMM", [1], 2.0, 0))
zero = Parameter("zero", ("TENSOR_QUANT8_ASYMM", [1], 1.0, 0), [0])
Model().Operation("ADD", x, zero, 0).To(y)
Example({x: [20], y: [10]}).DisableLifeTimeVariation()
