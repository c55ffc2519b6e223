Configuration.dialect = "general"
x = Input("x", ("TENSOR_QUANT16_SYMM", [1], 7.5, 0))
y = Output("y", ("TENSOR_QUANT16_SYMM", [1], 2**-15, 0))
Model().Operation("TANH", x).To(y)
Example({x: [-25000], y: [-32768]}).DisableLifeTimeVariation()
