value, y = Input("value", ("FLOAT32", [])), Output("y", ("TENSOR_FLOAT32", [2]))
Model().Operation("FILL", Parameter("shape", ("TENSOR_INT32", [1]), [2]), value).To(y)
Example({value: [7], y: [7, 7]}).DisableLifeTimeVariation()
