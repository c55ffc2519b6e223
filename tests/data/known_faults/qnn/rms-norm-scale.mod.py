Configuration.dialect = "general"
x, y = Input("x", ("TENSOR_FLOAT32", [1, 4])), Output("y", ("TENSOR_FLOAT32", [1, 4]))
scale = Parameter("scale", ("TENSOR_FLOAT32", [1]), [3])
Model().Operation("RMS_NORMALIZATION", x, scale, 1, 1e-7).To(y)
Example({x: [1] * 4, y: [3] * 4}).DisableLifeTimeVariation()
