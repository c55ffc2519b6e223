x, indices = Input("x", ("TENSOR_FLOAT16", [2, 1, 4, 1])), Input("indices", ("TENSOR_INT32", [1]))
y = Output("y", ("TENSOR_FLOAT16", [2, 1, 1, 1]))
Model().Operation("GATHER", x, 2, indices).To(y)
Example({x: [1, 2, 3, 4, 5, 6, 7, 8], indices: [3], y: [4, 8]}).DisableLifeTimeVariation()
