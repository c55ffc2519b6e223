Configuration.dialect = "general"
x = Input("x", ("TENSOR_QUANT16_ASYMM", [1], 1.0, 0))
y = Output("y", ("TENSOR_QUANT16_ASYMM", [1], 2**-15, 0))
Model().Operation("LOGISTIC", x).To(y)
Example({x: [0], y: [16384]}).DisableLifeTimeVariation()
