Configuration.dialect = "general"
a, b = Input("a", ("TENSOR_FLOAT32", [1, 2])), Input("b", ("TENSOR_FLOAT32", [1, 2, 1]))
y = Output("y", ("TENSOR_FLOAT32", [1, 1, 1]))
Model().Operation("BATCH_MATMUL", a, b, False, False).To(y)
Example({a: [1, 2], b: [3, 4], y: [11]}).DisableLifeTimeVariation()
