Configuration.dialect = "general"
x, y = Input("x", ("TENSOR_QUANT8_ASYMM", [1], 1.0, 0)), Output("y", ("TENSOR_QUANT8_ASYMM", [2], 1.0, 0))
exponents = Parameter("exponents", ("TENSOR_QUANT8_ASYMM", [2], 1.0, 0), [1, 2])
Model().Operation("POW", x, exponents).To(y)
Example({x: [3], y: [3, 9]}).DisableLifeTimeVariation()
