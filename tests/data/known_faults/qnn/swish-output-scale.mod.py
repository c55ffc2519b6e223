x, y = Input("x", ("TENSOR_QUANT8_ASYMM", [1], 1.0, 0)), Output("y", ("TENSOR_QUANT8_ASYMM", [1], 0.5, 0))
Model().Operation("SILU", x).To(y)
Example({x: [20], y: [40]}).DisableLifeTimeVariation()
