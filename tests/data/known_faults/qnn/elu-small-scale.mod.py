Configuration.dialect = "general"
x = Input("x", ("TENSOR_QUANT16_SYMM", [1], 2**-21, 0))
y = Output("y", ("TENSOR_QUANT16_SYMM", [1], 2**-21, 0))
Model().Operation("ELU", x, 1.0).To(y)
Example({x: [-300], y: [-300]}).DisableLifeTimeVariation()
