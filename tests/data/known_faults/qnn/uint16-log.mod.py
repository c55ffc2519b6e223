Configuration.dialect = "general"
x, y = (
    Input("x", ("TENSOR_QUANT16_ASYMM", [1], 1.0, 0)),
    Output("y", ("TENSOR_QUANT16_ASYMM", [1], 2**-14, 0)),
)
Model().Operation("LOG", x).To(y)
Example({x: [2], y: [11357]}).DisableLifeTimeVariation()
