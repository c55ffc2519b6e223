Configuration.dialect = "general"
x = Input("x", ("TENSOR_QUANT8_ASYMM_SIGNED", [1], 1.0, 0))
y = Output("y", ("TENSOR_QUANT8_ASYMM_SIGNED", [1], 4.0, 0))
Model().Operation("REDUCE_PROD", x, [0], True).To(y)
Example({x: [100], y: [25]}).DisableLifeTimeVariation()
