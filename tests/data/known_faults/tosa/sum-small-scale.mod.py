Configuration.dialect = "general"
x = Input("x", ("TENSOR_QUANT16_SYMM", [3], 2**-22, 0))
y = Output("y", ("TENSOR_QUANT16_SYMM", [1], 2**-22, 0))
Model().Operation("REDUCE_SUM", x, [0], True).To(y)
Example({x: [1, 3, 5], y: [9]}).DisableLifeTimeVariation()
