# Two bases, so that one wrong value does not depend on what lies past them in memory.
Configuration.dialect = "general"
x = Input("x", ("TENSOR_QUANT8_ASYMM", [2, 1], 1.0, 0))
exponents = Parameter("exponents", ("TENSOR_QUANT8_ASYMM", [2, 2], 1.0, 0), [1, 2, 3, 4])
y = Output("y", ("TENSOR_QUANT8_ASYMM", [2, 2], 1.0, 0))
Model().Operation("POW", x, exponents).To(y)
Example({x: [2, 3], y: [2, 4, 27, 81]}).DisableLifeTimeVariation()
