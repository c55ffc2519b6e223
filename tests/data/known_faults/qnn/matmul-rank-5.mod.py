Configuration.dialect = "general"
a, b = Input("a", ("TENSOR_FLOAT16", [2, 1, 1])), Input("b", ("TENSOR_FLOAT16", [1, 2, 1, 1, 2]))
y = Output("y", ("TENSOR_FLOAT16", [1, 2, 2, 1, 2]))
Model().Operation("BATCH_MATMUL", a, b, False, False).To(y)
Example({a: [1, 2], b: [1, 2, 3, 4], y: [1, 2, 2, 4, 3, 4, 6, 8]}).DisableLifeTimeVariation()
