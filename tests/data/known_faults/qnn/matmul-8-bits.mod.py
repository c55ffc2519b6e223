Configuration.dialect = "general"
a, b = (Input(name, ("TENSOR_QUANT16_ASYMM", [1, 1], 1.0, 0)) for name in "ab")
y = Output("y", ("TENSOR_QUANT16_ASYMM", [1, 1], 1000.0, 0))
Model().Operation("BATCH_MATMUL", a, b, False, False).To(y)
Example({a: [1000], b: [300], y: [300]}).DisableLifeTimeVariation()
