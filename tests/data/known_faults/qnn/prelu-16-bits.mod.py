Configuration.dialect = "general"
TYPE = "TENSOR_QUANT16_SYMM", [2, 1], 1.0, 0
x, slopes, y = Input("x", TYPE), Parameter("slopes", TYPE, [2, 3]), Output("y", TYPE)
Model().Operation("PRELU", x, slopes).To(y)
Example({x: [-1, -1], y: [-2, -3]}).DisableLifeTimeVariation()
