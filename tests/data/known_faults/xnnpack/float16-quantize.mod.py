Configuration.dialect = "general"
x, y = Input("x", ("TENSOR_FLOAT16", [1])), Output("y", ("TENSOR_QUANT8_ASYMM_SIGNED", [1], 2**-17, 0))
Model().Operation("QUANTIZE", x).To(y)
Example({x: [2**-13], y: [16]}).DisableLifeTimeVariation()
