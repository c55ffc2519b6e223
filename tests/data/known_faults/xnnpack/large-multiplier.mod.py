Configuration.dialect = "general"
x, y = (
    Input("x", ("TENSOR_QUANT8_ASYMM_SIGNED", [1, 1], 1.0, 0)),
    Output("y", ("TENSOR_QUANT8_ASYMM_SIGNED", [1, 1], 2**-8, 0)),
)
weights, bias = (
    Parameter("w", ("TENSOR_QUANT8_ASYMM_SIGNED", [1, 1], 1.0, 0), [1]),
    Parameter("b", ("TENSOR_INT32", [1], 1.0, 0), [0]),
)
Model().Operation("FULLY_CONNECTED", x, weights, bias, 0).To(y)
Example({x: [1], y: [127]}).DisableLifeTimeVariation()
