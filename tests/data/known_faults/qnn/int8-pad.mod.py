x = Input("x", ("TENSOR_QUANT8_ASYMM_SIGNED", [1], 1.0, -19))
y = Output("y", ("TENSOR_QUANT8_ASYMM_SIGNED", [2], 1.0, -19))
Model().Operation("PAD", x, Parameter("pads", ("TENSOR_INT32", [1, 2]), [0, 1])).To(y)
Example({x: [7], y: [7, -19]}).DisableLifeTimeVariation()
