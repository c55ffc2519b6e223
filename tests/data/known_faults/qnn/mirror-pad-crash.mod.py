Configuration.dialect = "general"
x = Input("x", ("TENSOR_QUANT8_ASYMM", [1, 1, 1, 1, 2], 1.0, 0))
paddings = Parameter("paddings", ("TENSOR_INT32", [5, 2]), [0] * 9 + [1])
y = Output("y", ("TENSOR_QUANT8_ASYMM", [1, 1, 1, 1, 3], 1.0, 0))
Model().Operation("MIRROR_PAD", x, paddings, 0).To(y)
Example({x: [1, 2], y: [1, 2, 1]}).DisableLifeTimeVariation()
