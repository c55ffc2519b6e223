x, pads = Input("x", ("TENSOR_FLOAT32", [2])), Input("pads", ("TENSOR_INT32", [1, 2]))
y = Output("y", ("TENSOR_FLOAT32", [3]))
Model().Operation("MIRROR_PAD", x, pads, 0).To(y)
Example({x: [1, 2], pads: [0, 1], y: [1, 2, 1]}).DisableLifeTimeVariation()
