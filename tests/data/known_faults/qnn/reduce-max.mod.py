x = Input("x", ("TENSOR_QUANT8_ASYMM", [2, 1], 1.0, 0))
y = Output("y", ("TENSOR_QUANT8_ASYMM", [1, 1], 1.0, 0))
Model().Operation("REDUCE_MAX", x, Parameter("axes", ("TENSOR_INT32", [2]), [0, 1]), True).To(y)
Example({x: [3, 74], y: [74]}).DisableLifeTimeVariation()
