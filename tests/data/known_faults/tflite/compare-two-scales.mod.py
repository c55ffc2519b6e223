a, b = Input("a", ("TENSOR_QUANT8_ASYMM", [1], 0.001, 0)), Input("b", ("TENSOR_QUANT8_ASYMM", [1], 0.5, 0))
y = Output("y", ("TENSOR_BOOL8", [1]))
Model().Operation("EQUAL", a, b).To(y)
Example({a: [1], b: [0], y: [False]}).DisableLifeTimeVariation()
