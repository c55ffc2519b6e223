# It is one step off, so it fails only under `--tolerance strict`.
x, y = Input("x", ("TENSOR_FLOAT32", [1])), Output("y", ("TENSOR_INT32", [1]))
Model().Operation("CAST", x).To(y)
Example({x: [1.75], y: [1]}).DisableLifeTimeVariation()
