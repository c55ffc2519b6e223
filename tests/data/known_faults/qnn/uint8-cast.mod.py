x, y = Input("x", ("TENSOR_QUANT8_ASYMM", [2], 1.0, 0)), Output("y", ("TENSOR_FLOAT32", [2]))
Model().Operation("CAST", x).To(y)
Example({x: [0, 121], y: [0, 121]}).DisableLifeTimeVariation()
