Configuration.dialect = "general"
x = Input("x", ("TENSOR_QUANT8_ASYMM_SIGNED", [1], 1.0, 0))
y = Output("y", ("TENSOR_QUANT8_ASYMM_SIGNED", [1], 1.0, 0))
Model().Operation("LEAKY_RELU", x, -1.0).To(y)
Example({x: [-4], y: [4]}).DisableLifeTimeVariation()
