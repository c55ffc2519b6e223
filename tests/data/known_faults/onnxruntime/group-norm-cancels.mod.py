Configuration.dialect = "general"
x, y = Input("x", ("TENSOR_FLOAT32", [1, 1, 2])), Output("y", ("TENSOR_FLOAT32", [1, 1, 2]))
scale, bias = (
    Parameter("scale", ("TENSOR_FLOAT32", [1]), [1]),
    Parameter("bias", ("TENSOR_FLOAT32", [1]), [0]),
)
Model().Operation("GROUP_NORMALIZATION", x, scale, bias, 1, 1e-12, True).To(y)
Example({x: [40 - 7 / 256, 40 + 7 / 256], y: [-1, 1]}).DisableLifeTimeVariation()
