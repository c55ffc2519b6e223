x, y = Input("x", ("TENSOR_QUANT8_ASYMM", [3], 1.0, 0)), Output("y", ("TENSOR_QUANT8_ASYMM", [2], 1.0, 0))
begin, end, strides = (Parameter(f"p{i}", ("TENSOR_INT32", [1]), [n]) for i, n in enumerate([-5, 2, 1]))
Model().Operation("STRIDED_SLICE", x, begin, end, strides, 0, 0, 0).To(y)
Example({x: [1, 2, 3], y: [1, 2]}).DisableLifeTimeVariation()
