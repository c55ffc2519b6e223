Configuration.dialect = "general"
x, y = Input("x", ("TENSOR_FLOAT16", [1])), Output("y", ("TENSOR_FLOAT16", [1]))
Model().Operation("GELU", x, True).To(y)
Example({x: [-500], y: [0]}).DisableLifeTimeVariation()
