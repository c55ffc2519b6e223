x, y = Input("x", ("TENSOR_QUANT8_ASYMM", [1], 0.3, 0)), Output("y", ("TENSOR_QUANT8_ASYMM", [1], 1 / 300, 0))
Model().Operation("RECIPROCAL", x).To(y)
Example({x: [10], y: [100]}).DisableLifeTimeVariation()
