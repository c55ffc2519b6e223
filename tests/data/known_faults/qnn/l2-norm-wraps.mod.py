Configuration.dialect = "general"
x = Input("x", ("TENSOR_QUANT16_SYMM", [1], 1.0, 0))
y = Output("y", ("TENSOR_QUANT16_SYMM", [1], 2**-17, 0))
Model().Operation("L2_NORMALIZATION", x).To(y)
Example({x: [-3000], y: [-32768]}).DisableLifeTimeVariation()
