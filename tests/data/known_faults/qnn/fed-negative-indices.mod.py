x, i = Input("x", ("TENSOR_FLOAT16", [3])), Input("i", ("TENSOR_INT32", [1]))
y = Output("y", ("TENSOR_FLOAT16", [1]))
Model().Operation("GATHER_ELEMENTS", x, 0, i).To(y)
Example({x: [1, 2, 3], i: [-1], y: [3]}).DisableLifeTimeVariation()
