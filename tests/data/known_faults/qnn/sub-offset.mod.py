a, b = Input("a", ("TENSOR_QUANT8_ASYMM", [1], 1.0, 0)), Input("b", ("TENSOR_QUANT8_ASYMM", [1], 1.0, 128))
y = Output("y", ("TENSOR_QUANT8_ASYMM", [1], 8.0, 250))
Model().Operation("SUB", a, b, 0).To(y)
Example({a: [0], b: [208], y: [240]}).DisableLifeTimeVariation()
