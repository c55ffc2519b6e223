x = Input("x", ("TENSOR_FLOAT16", [1]))
y = Output("y", ("TENSOR_FLOAT16", [1]))
Model().Operation("EXP", x).To(y)
Example({x: [-100], y: [0]}).DisableLifeTimeVariation()
