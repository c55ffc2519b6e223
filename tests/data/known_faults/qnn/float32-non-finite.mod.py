x, y = Input("x", ("TENSOR_FLOAT32", [2])), Output("y", ("TENSOR_FLOAT32", [1]))
Model().Operation("GATHER", x, 0, [1]).To(y)
Example({x: [0, float("nan")], y: [float("nan")]}).DisableLifeTimeVariation()
