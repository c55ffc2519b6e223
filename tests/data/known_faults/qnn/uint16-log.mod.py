Configuration.dialect = "general"
x, y = (
    Input("x", ("TENSOR_QUANT16_ASYMM", [1], 2**-12, 0)),
    Output("y", ("TENSOR_QUANT16_ASYMM", [1], 2**-14, 0)),
)
Model().Operation("LOG", x).To(y)
Example({x: [8192], y: [11357]}).DisableLifeTimeVariation()
