Configuration.dialect = "general"
x = Input("x", ("TENSOR_QUANT8_ASYMM", [4], 1.0, 0))
y = Output("y", ("TENSOR_QUANT8_ASYMM", [4], 2**-8, 10))
Model().Operation("SOFTMAX", x, 1.0).To(y)
Example({x: [0] * 4, y: [74] * 4}).DisableLifeTimeVariation()
