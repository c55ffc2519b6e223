Configuration.dialect = "general"
x = Input("x", ("TENSOR_QUANT8_ASYMM_SIGNED", [1, 17], 1.0, 0))
y = Output("y", ("TENSOR_QUANT8_ASYMM_SIGNED", [1], 1.0, 0))
Model().Operation("REDUCE_SUM", x, [1], False).To(y)
Example({x: [127] * 17, y: [127]}).DisableLifeTimeVariation()
