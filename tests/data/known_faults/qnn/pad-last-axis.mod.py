values = np.arange(1, 31).reshape(1, 3, 2, 5)
pads = [[0, 0], [0, 0], [0, 1], [0, 1]]
x, y = Input("x", ("TENSOR_FLOAT32", [1, 3, 2, 5])), Output("y", ("TENSOR_FLOAT32", [1, 3, 3, 6]))
Model().Operation("PAD", x, Parameter("pads", ("TENSOR_INT32", [4, 2]), np.ravel(pads).tolist())).To(y)
Example({x: values.ravel().tolist(), y: np.pad(values, pads).ravel().tolist()}).DisableLifeTimeVariation()
