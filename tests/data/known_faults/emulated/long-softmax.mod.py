x, y = (
    Input("x", ("TENSOR_QUANT8_ASYMM", [1, 600], 0.1, 0)),
    Output("y", ("TENSOR_QUANT8_ASYMM", [1, 600], 2**-8, 0)),
)
Model().Operation("SOFTMAX", x, 1.0).To(y)
Example({x: [7] * 600, y: [0] * 600}).DisableLifeTimeVariation()
