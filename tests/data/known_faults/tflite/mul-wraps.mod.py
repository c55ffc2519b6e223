a, b = Input("a", ("TENSOR_QUANT8_ASYMM", [16], 1.0, 0)), Input("b", ("TENSOR_QUANT8_ASYMM", [16], 1.0, 0))
y = Output("y", ("TENSOR_QUANT8_ASYMM", [16], 1.01, 128))
Model().Operation("MUL", a, b, 0).To(y)
Example({a: [200] * 16, b: [200] * 16, y: [255] * 16}).DisableLifeTimeVariation()
