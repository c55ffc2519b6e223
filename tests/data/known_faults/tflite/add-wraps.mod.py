a, b = Input("a", ("TENSOR_QUANT8_ASYMM", [16], 1.0, 0)), Input("b", ("TENSOR_QUANT8_ASYMM", [16], 1.0, 0))
y = Output("y", ("TENSOR_QUANT8_ASYMM", [16], 0.005, 0))
Model().Operation("ADD", a, b, 0).To(y)
Example({a: [100] * 16, b: [100] * 16, y: [255] * 16}).DisableLifeTimeVariation()
