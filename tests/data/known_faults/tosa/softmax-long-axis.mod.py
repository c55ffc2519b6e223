x = Input("x", ("TENSOR_QUANT8_ASYMM", [600], 1.0, 0))
y = Output("y", ("TENSOR_QUANT8_ASYMM", [600], 2**-8, 0))
Model().Operation("SOFTMAX", x, 1.0, 0).To(y)
Example({x: [0] * 600, y: [0] * 600}).DisableLifeTimeVariation()
