x, y = (
    Input("x", ("TENSOR_QUANT8_ASYMM", [16], 1e-5, 128)),
    Output("y", ("TENSOR_QUANT8_ASYMM", [16], 2**-8, 0)),
)
Model().Operation("LOGISTIC", x).To(y)
Example({x: [0] * 16, y: [128] * 16}).DisableLifeTimeVariation()
