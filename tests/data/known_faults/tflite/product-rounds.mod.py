Configuration.dialect = "general"
x = Input("x", ("TENSOR_QUANT8_ASYMM_SIGNED", [4], 1.0, 0))
y = Output("y", ("TENSOR_QUANT8_ASYMM_SIGNED", [1], 100.0, 0))
Model().Operation("REDUCE_PROD", x, [0], True).To(y)
Example({x: [1, 1, 100, 100], y: [100]}).DisableLifeTimeVariation()
