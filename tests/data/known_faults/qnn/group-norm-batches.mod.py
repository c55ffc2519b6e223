x, y = Input("x", ("TENSOR_FLOAT32", [2, 1, 2])), Output("y", ("TENSOR_FLOAT32", [2, 1, 2]))
scale, bias = (
    Parameter("scale", ("TENSOR_FLOAT32", [1]), [1]),
    Parameter("bias", ("TENSOR_FLOAT32", [1]), [0]),
)
Model().Operation("GROUP_NORMALIZATION", x, scale, bias, 1, 1e-7, True).To(y)
Example({x: [1, 3, 5, 7], y: [-1, 1, -1, 1]}).DisableLifeTimeVariation()
