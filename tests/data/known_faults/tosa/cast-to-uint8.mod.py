x, y = Input("x", ("TENSOR_FLOAT32", [1])), Output("y", ("TENSOR_QUANT8_ASYMM", [1], 1.0, 0))
Model().Operation("CAST", x).To(y)
Example({x: [0], y: [0]}).DisableLifeTimeVariation()
