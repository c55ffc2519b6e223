Configuration.dialect = "general"
a, b = Input("a", ("TENSOR_FLOAT32", [2, 1, 1, 1])), Input("b", ("TENSOR_FLOAT32", [1, 2, 1, 1]))
y = Output("y", ("TENSOR_FLOAT32", [2, 2, 1, 1]))
Model().Operation("BATCH_MATMUL", a, b, False, False).To(y)
Example({a: [1, 2], b: [3, 4], y: [3, 4, 6, 8]}).DisableLifeTimeVariation()
