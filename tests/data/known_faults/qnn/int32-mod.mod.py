x, y = Input("x", ("TENSOR_INT32", [1])), Output("y", ("TENSOR_INT32", [1]))
Model().Operation("FLOOR_MOD", x, [10]).To(y)
Example({x: [4099], y: [9]}).DisableLifeTimeVariation()
