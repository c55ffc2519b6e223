Configuration.dialect = "general"
x = Input("x", ("TENSOR_QUANT8_ASYMM_SIGNED", [1, 1, 1, 1, 2], 1.0, 0))
y = Output("y", ("TENSOR_QUANT8_ASYMM_SIGNED", [2], 1.0, 0))
Model().Operation("RESHAPE", x, [2]).To(y)
Example({x: [1, 2], y: [1, 2]}).DisableLifeTimeVariation()
