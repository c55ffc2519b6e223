Configuration.dialect = "general"
x, y = Input("x", ("TENSOR_FLOAT32", [1, 2])), Output("y", ("TENSOR_FLOAT32", [1, 2]))
scale = Parameter("scale", ("TENSOR_FLOAT32", [1]), [3])
Model().Operation("RMS_NORMALIZATION", x, scale, 1, 1e-7).To(y)
Example({x: [1, 1], y: [3, 3]}).DisableLifeTimeVariation()
