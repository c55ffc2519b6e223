x, y = Input("x", ("TENSOR_FLOAT32", [1])), Output("y", ("TENSOR_FLOAT32", [1]))
Model().Operation("GELU", x, True).To(y)
Example({x: [-1], y: [-0.15880801]}).DisableLifeTimeVariation()
