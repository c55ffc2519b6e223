Configuration.dialect = "general"
x = Input("x", ("TENSOR_QUANT16_SYMM", [1], 1.0, 0))
y = Output("y", ("TENSOR_QUANT16_SYMM", [1], 0.2, 0))
Model().Operation("MUL", x, x, 0).To(y)
Example({x: [20000], y: [32767]}).DisableLifeTimeVariation()
