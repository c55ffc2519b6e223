Configuration.dialect = "general"
x = Input("x", ("TENSOR_QUANT8_ASYMM", [1, 2], 1.0, 0))
y = Output("y", ("TENSOR_QUANT8_ASYMM", [1, 2], 2**-7, 255))
Model().Operation("LOG_SOFTMAX", x, 1.0, -1).To(y)
Example({x: [0, 0], y: [166, 166]}).DisableLifeTimeVariation()
