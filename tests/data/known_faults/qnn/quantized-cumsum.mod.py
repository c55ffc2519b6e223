x, y = (
    Input("x", ("TENSOR_QUANT8_ASYMM", [1, 4], 1.0, 0)),
    Output("y", ("TENSOR_QUANT8_ASYMM", [1, 4], 5.0, 0)),
)
Model().Operation("CUMSUM", x, 1, False, False).To(y)
Example({x: [2, 2, 2, 2], y: [0, 1, 1, 2]}).DisableLifeTimeVariation()
