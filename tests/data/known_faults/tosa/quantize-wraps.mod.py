x, y = Input("x", ("TENSOR_FLOAT32", [1])), Output("y", ("TENSOR_QUANT8_ASYMM_SIGNED", [1], 1.0, 1))
Model().Operation("QUANTIZE", x).To(y)
Example({x: [200], y: [127]}).DisableLifeTimeVariation()
